# One of each thing that a report must get right. Comments mark the lines that tests look for.

using Dates, Tally

module Zoo
mutable struct Animal{T,N} end
end
mutable struct Local end

const KINDS = Any[
    Vector{Float64}, Matrix{Int32}, Array{UInt8,3}, Dict{String,Vector{Int}}, Base.RefValue{Int},
    Local, Zoo.Animal{Union{Int,Nothing},:tame}, Zoo.Animal{Vector,true}, Zoo.Animal{Tuple{},(1, 2)},
    Zoo.Animal{typeof(sum),ComplexF64}, Zoo.Animal{BitVector,Union{}},
]
@noinline make(T::Type{<:Array}) = T(undef, ntuple(_ -> 1, ndims(T)))
@noinline make(T) = T()
@noinline kinds() = foreach(T -> Base.donotdelete(make(T)), KINDS)

@noinline difference!(x) = diff(x) # calls Base
@noinline with_keywords(x; times=2) = repeat(x, times) # keywords
@inline inner(x) = copy(x) # inlined
@noinline outer(x) = inner(x) # inlines
@noinline slice(x) = x[2:end]
@noinline triple(x::Float64) = (x, 2x, 3x)
@noinline dynamically(f::F, x) where {F} = (Base.inferencebarrier(f)(x); nothing)
@noinline from_libc() = foreach(_ -> Libc.free(Libc.malloc(24)), 1:100)

@noinline function grow(count)
    values = Int[]
    for i in 1:count
        push!(values, i)
    end
    return values
end

@noinline function captured(x)
    total = 0.0
    foreach(value -> total += value, x)
    return total
end

@noinline function threaded()
    Threads.@threads :static for i in 1:4000
        Base.donotdelete(@noinline Ref(i)) # in the loop
    end
end

@noinline launches() = (threaded(); nothing)
@noinline endless(n) = endless(Base.inferencebarrier(Ref(n + 1)))
@noinline endless(n::Ref) = endless(n[]) + 1
@noinline afterwards() = Base.donotdelete(zeros(Int8, 3))

const X = rand(100)
kinds(), difference!(X), with_keywords(X; times=3), outer(X), slice(X), grow(1000), captured(X)
dynamically(triple, X[1]), from_libc(), launches(), Tally.packaged(10), string(Date(2020))
kept = zeros(UInt16, 12345) # interpreted
for i in 1:77
    global kept = Ref{Int16}(i) # a top-level loop
end
for _ in 1:3
    task = schedule(Task(() -> endless(1), 256 << 10))
    yield()
    task.result isa StackOverflowError || error("no overflow")
end
afterwards()
foreach(println, KINDS)
