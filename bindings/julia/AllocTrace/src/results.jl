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
Runs the analyzer on one measurement. Returns what it printed, and whether it succeeded: a `check`
may fail with no error. Like `@allocations`, a measurement takes in all tasks and threads.
"""
function ask(command::String, serial::UInt32, more::Vector{String})
    analyzer = unsafe_string(ccall(COMMAND_PATH[], Cstring, ()))
    trace = unsafe_string(ccall(TRACE_PATH[], Cstring, ()))
    words = [analyzer, command, trace, "--inline", "--all-threads", "--heap=julia",
             "--region=measurement $serial@1"]
    pipe = Pipe()
    process = run(pipeline(Cmd([words; more]); stdin = devnull, stdout = pipe, stderr = pipe); wait = false)
    close(pipe.in)
    text = read(pipe, String)
    success(process) || process.exitcode == 1 || error(chomp(text))
    return text, success(process)
end

analyze(command::String, serial::UInt32, more::Vector{String}) = first(ask(command, serial, more))

@noinline function conclude(serial::UInt32, @nospecialize(value))
    totals, _, report = split(analyze("answer", serial, String[]), '\n'; limit = 3)
    numbers = parse.(Int, split(totals))
    return Result(value, numbers[1], numbers[2], numbers[3], numbers[4], report, serial)
end

@noinline announce(result::Result) = (print(result.report); result)

"The count that a test compares with its limit: `Inf` if a gap could hide enough to exceed that."
function allocations_within(result::Result, limit)
    result.allocations <= limit || return announce(result).allocations
    (isinf(limit) || !occursin(GAP_LABEL, result.report)) && return result.allocations
    verdict, passed = ask("check", result.serial, ["--max-allocations=$(floor(Int, limit))"])
    passed || print(verdict)
    return passed ? result.allocations : Inf
end

name_of(f::Union{Function,Type}) = String(nameof(f))
name_of(f) = string(f)

look(command, result, f) = print(analyze(command, result.serial, ["--", name_of(f)]))

"Print the lines of `f`, as they were when it was measured, with what each allocated."
source(result::Result, @nospecialize(f)) = look("source", result, f)

"Print the calls in `f` that allocated out of sight."
hidden(result::Result, @nospecialize(f)) = look("hidden", result, f)

"Print the LLVM IR that `f` ran as, with what each instruction allocated."
ir(result::Result, @nospecialize(f)) = look("ir", result, f)

"Write a page with the flame graph, source and IR, and return its path."
function html(result::Result, path::AbstractString = tempname(; cleanup = false) * ".html")
    analyze("html", result.serial, ["--output=$path"])
    return abspath(path)
end
