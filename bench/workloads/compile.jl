# Compiles for some seconds and runs for some, and prints Julia's own measures of that in seconds:
# all, compilation, and inference.
using Dates, Printf, Random

struct Sample{T}
    when::DateTime
    value::T
end

function summarize(::Type{T}) where {T}
    samples = [Sample(DateTime(2020) + Hour(i), T(i % 100)) for i in shuffle(1:50)]
    by_day = Dict{Date,Vector{T}}()
    for sample in sort(samples; by = sample -> sample.when)
        push!(get!(Vector{T}, by_day, Date(sample.when)), sample.value)
    end
    join((@sprintf("%s %.1f", day, sum(values) / length(values)) for (day, values) in by_day), ", ")
end

function spin(seconds)
    total, start = 0.0, time()
    while time() - start < seconds
        total += sum(sin, 1:10_000)
    end
    total
end

function work()
    foreach(summarize, Any[Int8, Int16, Int32, UInt8, UInt16, Float32, Float16, Int128])
    spin(2.0)
end

# Julia's timer of inference, which the package SnoopCompile reads too.
const Timings = Core.Compiler.Timings
inference(timing) = timing.time + sum(inference, timing.children; init = UInt64(0))
measures_inference = "inference" in ARGS
if measures_inference && VERSION < v"1.12"
    Timings.reset_timings()
    Core.Compiler.__set_measure_typeinf(true)
end
Base.cumulative_compile_timing(true)
before, start = Base.cumulative_compile_time_ns()[1], time_ns()
@ccall $(cglobal(:dlsym))(C_NULL::Ptr{Cvoid}, "alloctrace_v1_resume"::Cstring)::Ptr{Cvoid}
