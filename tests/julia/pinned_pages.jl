# A few objects survive among many of their size. It prints the free bytes of the pages they lie in.
mutable struct Node
    fields::NTuple{31,Int}
end

const FEW = Node[]
const MANY = Node[]

@noinline keep(i) = push!(FEW, Node(ntuple(_ -> i, Val(31))))

function burst()
    for i in 1:100_000
        push!(MANY, Node(ntuple(_ -> i, Val(31))))
        i % 50 == 0 && keep(i)
    end
    empty!(MANY)
end

function free_bytes()
    pages = Set{UInt}()
    for node in FEW
        push!(pages, UInt(pointer_from_objref(node)) >> 14)
    end
    return length(pages) << 14 - length(FEW) * (sizeof(Node) + 8)
end

burst()
GC.gc()
println("free ", free_bytes())
