# What the expressions of expressions.txt work on, and a macro that measures one of them both ways.
using Base64, Dates, LinearAlgebra, Printf, Random, Serialization, Test

const x, m, ints = rand(100), rand(6, 6), collect(1:40)
const words = ["w$i" for i in 1:40]
const nested, table = [[1, 2], [3], [4, 5, 6]], Dict(zip(words, ints))
const text = "the quick brown fox jumps over the lazy dog"
const bytes, path = Vector{UInt8}(text), abspath("scratch.txt")
write(path, text)

const requests, replies = Channel{Int}(0), Channel{Int}(0)
const SINK = Ref{Any}()
@async for n in requests
    foreach(i -> SINK[] = Ref(i), 1:n)
    put!(replies, n)
end
"A task that existed before does the work."
delegate(n) = (put!(requests, n); take!(replies))

gaps() = length(AllocTrace.gaps(ours))
