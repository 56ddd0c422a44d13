"""
What `@alloctrace` found: the expression's `value`, its `allocations` and `bytes`, and apart from
those `compile_allocations` and `compile_bytes`. `report` is the text that was printed.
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

"Runs the analyzer on one measurement, and returns what it printed."
function analyze(command::String, serial::UInt32, more::Vector{String})
    analyzer = unsafe_string(ccall(COMMAND_PATH[], Cstring, ()))
    trace = unsafe_string(ccall(TRACE_PATH[], Cstring, ()))
    words = [analyzer, command, trace, "--inline", "--heap=julia", "--region=measurement $serial@1"]
    pipe = Pipe()
    process = run(pipeline(Cmd([words; more]); stdin = devnull, stdout = pipe, stderr = pipe); wait = false)
    close(pipe.in)
    text = read(pipe, String)
    success(process) || error(chomp(text))
    return text
end

@noinline function conclude(serial::UInt32, @nospecialize(value))
    totals, _, report = split(analyze("answer", serial, String[]), '\n'; limit = 3)
    numbers = parse.(Int, split(totals))
    return Result(value, numbers[1], numbers[2], numbers[3], numbers[4], report, serial)
end

@noinline announce(result::Result) = (print(result.report); result)

function allocations_within(result::Result, limit)
    result.allocations <= limit || announce(result)
    return result.allocations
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
