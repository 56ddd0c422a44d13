# Run by `alloctrace julia`. The first call, which compiles, must count as a warm one does.
using Test

differences(x) = sum(diff(x))
labels(n) = [string("item ", i) for i in 1:n]
tally(words) = (counts = Dict{String,Int}(); for word in words; counts[word] = get(counts, word, 0) + 1; end; counts)
dynamic(values) = sum(value -> value * 2.5, values)
spread(n) = fetch(Threads.@spawn labels(n))
scaled(x; by = 2) = x .* by

x, words, mixed = rand(100), string.(1:500), Any[1, 2.0, 0x03]

macro agrees(expr)
    esc(quote
        cold = @alloctrace $expr
        @allocations $expr
        @allocated $expr
        @test cold.value == $expr
        warm = @alloctrace $expr
        allocations, bytes = @allocations($expr), @allocated($expr)
        @test cold.allocations == warm.allocations == allocations
        # From 1.12 on Julia counts what malloc gave, which varies a little for large blocks.
        @test abs(warm.bytes - bytes) <= (bytes > 10_000 ? 128 : 0)
    end)
end

@agrees differences(x)
@agrees labels(20)
@agrees tally(words)
@agrees dynamic(mixed)
@agrees scaled(x; by = 3)

late(values) = map(value -> [value], values)
@test (@alloctrace late(Any[1, 'a'])).compile_allocations > 1000
spread(1)
@test (@alloctrace spread(100)).allocations > 300
@alloctrace assigned = labels(2)
@test length(assigned) == 2
@test_throws DomainError @alloctrace sqrt(-1)
@test (@alloctrace sum(x)).allocations <= 1
println("all agree")
