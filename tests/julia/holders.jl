# Keeps objects from a constant, from an inner module's variable and from an object of the system
# image, and prints their sizes.
const CACHE = Dict{Int,Vector{Float64}}()
remember(i) = (CACHE[i] = ones(2_000); nothing)

module Inner
mutable struct Node
    next::Union{Node,Nothing}
    numbers::NTuple{400,Float64} # so many that the node is a big object
end
head = nothing
extend() = (global head = Node(head, ntuple(_ -> 1.0, Val(400))); nothing)
end

churn() = sum(ones(20_000))
for i in 1:500
    remember(i)
    Inner.extend()
    churn()
end
enlist() = (push!(Base.DEPOT_PATH, "x"^1_000_000); nothing)
enlist()
println("CACHE ", Base.summarysize(CACHE))
println("head ", Base.summarysize(Inner.head))
GC.gc()
GC.gc()
