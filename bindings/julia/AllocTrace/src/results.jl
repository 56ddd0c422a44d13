"""
What `@alloctrace` found: the expression's `value`, its `allocations` and `bytes`, and apart from
those `compile_allocations` and `compile_bytes`. `report` is the text that was printed, and
`AllocTrace.gaps(result)` lists what the figures may have missed.
"""
struct Result
    value::Any
    allocations::Int
    bytes::Int
    compile_allocations::Int
    compile_bytes::Int
    report::String
    serial::UInt32
end

function Base.show(io::IO, result::Result)
    print(io, "AllocTrace.Result(allocations = ", result.allocations, ", bytes = ", result.bytes, ")")
end

const GAP_LABEL = "Gap: "

"What the result's figures may have missed: a sentence for each gap, with its remedy."
gaps(result::Result) =
    [line[length(GAP_LABEL)+1:end] for line in split(result.report, '\n') if startswith(line, GAP_LABEL)]

"""
Runs the analyzer on this process's trace. Returns what it printed, and whether it succeeded: a `check`
may fail with no error. Like `@allocations`, a measurement takes in all tasks and threads.
"""
function ask(command::String, more::Vector{String})
    analyzer = unsafe_string(ccall(COMMAND_PATH[], Cstring, ()))
    trace = unsafe_string(ccall(TRACE_PATH[], Cstring, ()))
    words = [analyzer, command, trace, "--inline", "--all-threads", "--heap=julia"]
    pipe = Pipe()
    process = run(pipeline(Cmd([words; more]); stdin = devnull, stdout = pipe, stderr = pipe); wait = false)
    close(pipe.in)
    text = read(pipe, String)
    success(process) || process.exitcode == 1 || error(chomp(text))
    return text, success(process)
end

analyze(command::String, more::Vector{String}) = first(ask(command, more))

@noinline function conclude(serial::UInt32, @nospecialize(value))
    totals, _, text = split(analyze("answer", [region_word(serial)]), '\n'; limit = 3)
    numbers = parse.(Int, split(totals))
    return Result(value, numbers[1], numbers[2], numbers[3], numbers[4], text, serial)
end

@noinline announce(result::Result) = (print(result.report); result)

"The count that a test compares with its limit: `Inf` if a gap could hide enough to exceed that."
function allocations_within(result::Result, limit)
    result.allocations <= limit || return announce(result).allocations
    (isinf(limit) || !occursin(GAP_LABEL, result.report)) && return result.allocations
    verdict, passed = ask("check", [region_word(result.serial), "--max-allocations=$(floor(Int, limit))"])
    passed || print(verdict)
    return passed ? result.allocations : Inf
end
