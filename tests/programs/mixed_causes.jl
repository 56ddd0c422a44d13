# Each function's one line allocates for several causes.
function boxes(n)
    for i in 1:n
        d = Dict{Int,Any}(); sizehint!(d, 100); d[1] = 0.5i; d[2] = 1.5i; Base.donotdelete(d)
    end
end
@noinline sliced(x) = sum(x[2:end] .- x[1:end-1])
@noinline one_slice(x) = x[2:end]
@noinline overlap!(u) = (@views u[2:end-1] .= u[1:end-2] .+ u[3:end]; nothing)
@noinline nested(xs) = collect.(xs)
@noinline rehashed(s) = sizehint!(s, 1000)

module Outer
module Inner
@noinline make(x::Int) = zeros(x)
@noinline make(x::Float64) = ones(Int(x))
@noinline both(a, b) = (Base.donotdelete(make(a), make(b)); nothing)
@inline small(n) = Vector{Int}(undef, n)
@noinline function host(n)
    Base.donotdelete(zeros(n), ones(n))
    n == 7 && Base.donotdelete(Vector{Int8}(undef, n))
    Base.donotdelete(small(n))
end
end
end

function main()
    x = rand(100)
    boxes(500)
    println("slice ", @allocations Base.donotdelete(one_slice(x)))
    println("sliced ", @allocations Base.donotdelete(sliced(x)))
    println("overlap ", @allocations overlap!(x))
    empty, integers = Dict{Int,Any}(), Set(1:8)
    println("first_growth ", @allocations sizehint!(empty, 100))
    println("later_growth ", @allocations sizehint!(integers, 1000))
    Base.donotdelete(nested(fill(1:5, 50)), rehashed(Set(BigFloat.(1:8))))
    Outer.Inner.both(100, 200.0)
    Outer.Inner.host(length(x))
end
main()
