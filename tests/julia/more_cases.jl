# Prints "function allocations bytes" as Julia counts them. Each `measured_*` function runs once,
# after a twin of it has compiled all that it calls.

using Dates

struct Wide
    values::NTuple{400,Float64}
end

mutable struct Link
    next::Union{Link,Nothing}
end

abstract type Shape end
for name in (:A, :B, :C, :D, :E)
    @eval struct $name <: Shape end
    @eval @noinline corners(::$name, x) = (x, 2x, 3x)
end
const SHAPES = Shape[A(), B(), C(), D(), E()]

loose = 3

function threaded(x)
    sums = zeros(64)
    Threads.@threads for i in 1:64
        sums[i] = sum(x .+ i)
    end
    return sums
end

fibonacci(n) = n < 2 ? [n] : fetch(Threads.@spawn fibonacci(n - 1)) + fibonacci(n - 2)

function attempt(x)
    try
        error("no ", length(x))
    catch problem
        return problem
    end
end

function written(x)
    buffer = IOBuffer()
    for _ in 1:300, value in x
        write(buffer, value)
    end
    return String(take!(buffer))
end

const CASES = [
    :interpolation => :(["item $i of $(x[i])" for i in 1:50]),
    :string_sizes => :([repeat("x", n) for n in 0:3:2200]),
    :splitting => :(join(uppercase.(split("a b c d e f g")), ", ")),
    :regex => :([match(r"(\d+)-(\d+)", "call 555-$i") for i in 1:20]),
    :buffer => :(written(x)),
    :dictionary => :(Dict(i => string(i) for i in 1:1000)),
    :set => :(Set(round.(x; digits=1))),
    :identity_dictionary => :(IdDict{Any,Any}(i => i for i in 1000:1200)),
    :broadcasting => :(sin.(x) .+ x' .* 2),
    :slices => :([x[i:end] for i in 1:100]),
    :array_sizes => :([Vector{UInt8}(undef, n) for n in 0:7:5000]),
    :matrices => :(hcat(x, x) * ones(2, 3)),
    :sorting => :(sort(repeat(x, 50); rev=true)),
    :shrinking => :(sizehint!(resize!(collect(1:100_000), 10), 10)),
    :closures => :(Any[y -> y + value for value in x]),
    :untyped_global => :([loose * i * 1000 for i in 1:100]),
    :dispatch => :([corners(shape, x[1]) for shape in SHAPES]),
    :boxes => :(Any[x..., 1000, 'é', 1.0f0, Int32(5000)]),
    :wide_struct => :(Ref(Wide(ntuple(i -> x[1], Val(400))))),
    :linked_list => :(foldl((next, _) -> Link(next), 1:500; init=nothing)),
    :weak_reference => :(WeakRef(x)),
    :big_integers => :(prod(big(i) for i in 1:300)),
    :big_floats => :(sum(sqrt(BigFloat(i)) for i in 1:20)),
    :dates => :(string(DateTime(2020, 1, 1) + Day(length(x)))),
    :exception => :(attempt(x)),
    :collections => :(sum(length(zeros(100_000)) for _ in 1:400)),
    :async => :(fetch(@async sum(x .* 2))),
    :channel => :(collect(Channel{Any}(channel -> foreach(y -> put!(channel, y), x)))),
    :nested_tasks => :(fibonacci(8)),
    :threaded_loop => :(threaded(x)),
]
const X = collect(range(0, 1, 100))

for (name, call) in CASES
    measured, twin = Symbol(:measured_, name), Symbol(:twin_, name)
    @eval begin
        @noinline $(Symbol(:body_, name))(x) = $call
        @noinline $twin(x) = (Base.donotdelete($(Symbol(:body_, name))(x)); nothing)
        @noinline $measured(x) = (Base.donotdelete($(Symbol(:body_, name))(x)); nothing)
        foreach(_ -> $twin(X), 1:3)
        precompile($measured, (Vector{Float64},))
        function count_once()
            sleep(0.01) # lets the last case's tasks end
            before = Base.gc_num()
            $measured(X)
            return Base.GC_Diff(Base.gc_num(), before)
        end
    end
    difference = Base.invokelatest(count_once)
    println(measured, " ", Base.gc_alloc_count(difference), " ", difference.allocd)
end
