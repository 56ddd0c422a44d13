# Keeps a known share of what it makes. Prints the change in gc_live_bytes, and
# Julia's own account of its collections.

mutable struct Node; value::Int; end
mutable struct Aged; value::Int; end
mutable struct Threaded; value::Int; end
mutable struct Finalized; value::Int; end
mutable struct Empty end
mutable struct Large; values::NTuple{400, Int}; Large() = new(); end

const KEPT = Any[]
const LOCK = ReentrantLock()

@noinline keep(x, is_kept) = (is_kept && @lock(LOCK, push!(KEPT, x)); nothing)

@noinline make_nodes(n) = foreach(i -> keep(Node(i), i % 100 == 0), 1:1000n)
@noinline make_empties(n) = foreach(i -> keep(Empty(), i % 2 == 0), 1:10n)
@noinline make_large(n) = foreach(i -> keep(Large(), i % 4 == 0), 1:n)
@noinline make_arrays(n) = foreach(i -> keep(zeros(Float32, 16_000), i % 2 == 0), 1:n)
@noinline make_strings(n) = foreach(i -> keep(Base._string_n(i), i % 5 == 0), 1:10n)
@noinline make_integers(n) = foreach(i -> keep(BigInt(; nbits = 8192), i % 5 == 0), 1:n)
@noinline make_finalized(n) = foreach(i -> keep(finalizer(identity, Finalized(i)), i <= 7), 1:n)

@noinline function make_grown(n)
    for round in 1:2
        vector = Int32[]
        foreach(i -> push!(vector, i), 1:1000n)
        keep(vector, round == 1)
    end
end

@noinline function make_shrunk(n)
    vector = zeros(Int16, 10_000n)
    keep(sizehint!(resize!(vector, 1024n), 1024n), true)
end

@noinline function wrap(n)
    for i in 1:n
        keep(unsafe_wrap(Array, Ptr{UInt8}(Libc.malloc(100)), 100; own = true), i % 10 == 0)
    end
end

# These grow old before most of them are dropped, and then only a full collection can free them.
@noinline function make_aged(n)
    all = [Aged(i) for i in 1:10n]
    foreach(_ -> GC.gc(false), 1:3)
    foreach(x -> keep(x, x.value <= n), all)
    empty!(all)
end

@noinline function make_in_threads(n)
    Threads.@threads :static for _ in 1:4
        for i in 1:1000n
            keep(Threaded(i), i % 50 == 0)
            i % 150_000 == 0 && GC.gc(false)
        end
    end
end

@noinline function workload(n)
    make_nodes(n); make_empties(n); make_large(n); make_arrays(n); make_strings(n)
    make_integers(n); make_finalized(n); make_grown(n); make_shrunk(n); wrap(n)
    make_aged(n); make_in_threads(n)
end

function live_bytes()
    GC.gc(); GC.gc()
    return Base.gc_live_bytes()
end

function main(n)
    before = live_bytes()
    workload(n)
    change = live_bytes() - before
    numbers = Base.gc_num()
    return change, numbers.total_time, Int(numbers.pause)
end

# The first run compiles everything.
main(0)
empty!(KEPT)
foreach(println, main(400))
