# Compiles for some seconds and runs for some, and prints Julia's own measures of that in seconds:
# all, compilation, and inference by two timers.
using AllocTrace, Dates, Printf, Random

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

# Julia's own timers of inference, as the package SnoopCompile reads them.
@static if VERSION < v"1.12"
    const Timings = Core.Compiler.Timings
    time_inference() = (Timings.reset_timings(); Core.Compiler.__set_measure_typeinf(true))
    below(timing) = sum(child -> child.time + below(child), timing.children; init = UInt64(0))
    function inference_seconds()
        Core.Compiler.__set_measure_typeinf(false)
        Base.invokelatest(below, Timings._timings[1]) / 1e9
    end
else
    const INFERRED = Core.CodeInstance[]
    function time_inference()
        @ccall jl_set_newly_inferred(INFERRED::Any)::Cvoid
        @ccall jl_tag_newly_inferred_enable()::Cvoid
    end
    function inference_seconds()
        @ccall jl_set_newly_inferred(nothing::Any)::Cvoid
        sum(code -> Float64(reinterpret(Float16, code.time_infer_self)), INFERRED)
    end
end

# On 1.12 those timers count nested inference twice, so a clock is put around all of it too.
const CLOCKED, DEPTH = Ref(UInt64(0)), Ref(0)
const COMPILERS_WORLD = unsafe_load(cglobal(:jl_typeinf_world, UInt))
function clocked_inference(@nospecialize arguments...)
    start = time_ns()
    DEPTH[] += 1
    result = Core._call_in_world_total(COMPILERS_WORLD, Core.Compiler.typeinf_ext_toplevel, arguments...)
    (DEPTH[] -= 1) == 0 && (CLOCKED[] += time_ns() - start)
    result
end

function clock_inference()
    instance = first(Base.specializations(only(methods(time_inference))))
    clocked_inference(instance, Base.get_world_counter(), (VERSION < v"1.12" ? () : (0x00, 0x00))...)
    @ccall jl_set_typeinf_func(clocked_inference::Any)::Cvoid
    CLOCKED[] = 0
end

function main()
    clock_inference()
    time_inference()
    Base.cumulative_compile_timing(true) # as @time does
    before = Base.cumulative_compile_time_ns()[1]
    AllocTrace.resume()
    seconds = @elapsed Base.invokelatest(Base.inferencebarrier(work))
    AllocTrace.pause()
    compiling = (Base.cumulative_compile_time_ns()[1] - before) / 1e9
    clocked = CLOCKED[] / 1e9
    println(seconds, " ", compiling, " ", inference_seconds(), " ", clocked)
end

main()
