# Arrays that indexing, literals, collecting and explicit requests make. test_why_julia.py says how
# a case is written.

# case: slice
# cause: a slice's copy | x[2:end-1]
const xs = collect(1.0:100)
inner(x) = sum(x[2:end-1])
run() = inner(xs)

# case: two_slices
# cause: a slice's copy
const grid = ones(9, 9)
edges(m) = sum(m[:, 1]) + m[2, 2] * sum(m[end, :]) # not m[1:2]
run() = edges(grid)

# case: fancy_index
# cause: a slice's copy | x[picks]
const xs = collect(1.0:100)
const chosen = [3, 50, 7]
pick(x, picks) = sum(x[picks])
run() = pick(xs, chosen)

# case: mask
# cause: a copy by a mask | x[x .> 50]
const xs = collect(1.0:100)
upper(x) = sum(x[x .> 50])
run() = upper(xs)

# case: small_literal
# cause: an array literal | point
@noinline norm1(v) = sum(abs, v)
function total(x, y, z)
    point = [x, y, z]
    norm1(point)
end
const first_one = Ref(1.0)
run() = total(first_one[], 2.0, 3.0)

# case: comprehension
# cause: a collected array | [x^2 for x in v]
const xs = collect(1:100)
squares(v) = sum([x^2 for x in v])
run() = squares(xs)

# case: collected_keys
# cause: a collected array | collect(keys(d))
const table = Dict(i => i for i in 1:50)
function key_sum(d)
    s = 0
    for k in collect(keys(d))
        s += k
    end
    s
end
run() = key_sum(table)

# case: counted_filter
# cause: a collected array | filter(iseven, v)
const xs = collect(1:100)
evens(v) = length(filter(iseven, v))
run() = evens(xs)

# case: differences
# cause: a function's new array | diff(x)
const xs = collect(1.0:100) .^ 2
sum_of_diff(x) = sum(diff(x))
run() = sum_of_diff(xs)

# case: vcat_in_loop
# cause: a concatenation | all
const parts = [[i, i] for i in 1:100]
function gather(parts)
    all = Int[]
    for part in parts
        all = vcat(all, part)
    end
    sum(all)
end
run() = gather(parts)

# case: preallocate
# cause: an array made on each call | work
function passes(n, m)
    s = 0.0
    for i in 1:n
        work = zeros(m)
        work[i] += i
        s += sum(work)
    end
    s
end
run() = passes(50, 100)

# case: kept_array
# cause: an array made on each call | row
# remedy: if it is not kept
function rows(n)
    all = Vector{Float64}[]
    for i in 1:n
        row = zeros(n)
        push!(all, row)
    end
    all
end
run() = length(rows(20))

# case: copy_in_loop
# cause: an explicit copy | trial
const xs = collect(1.0:100)
function trials(x)
    s = 0.0
    for i in 1:20
        trial = copy(x)
        trial[i] = 0
        s += sum(trial)
    end
    s
end
run() = trials(xs)

# case: push
# cause: an array's growth | out
function squares(n)
    out = Int[]
    for i in 1:n
        push!(out, i^2)
    end
    sum(out)
end
run() = squares(1000)

# case: dict_growth
# cause: a hash table's growth | index
# cause: a hash table made on each call | index
const xs = collect(1:1000)
function positions(v)
    index = Dict{Int,Int}()
    for (i, x) in enumerate(v)
        index[x] = i
    end
    length(index)
end
run() = positions(xs)

# case: default_argument
# cause: a default argument | seen
# remedy: make the default a `const`
const last_seen = Ref{Any}()
@noinline count_of(v) = (last_seen[] = v; length(v))
function visit(x, seen = [])
    # Julia charges the default to the next line.
    x > 0 || return 0
    count_of(seen)
end
const start = Ref(1)
run() = visit(start[])

# case: mixed_tuple
# cause: a loop over a mixed tuple | ((a, 1), ((), 2), (b, 3), (1:2, 4))
# remedy: `foreach`
const xs = [1.0, 2.0]
const word = Ref("ab")
function weigh(a, b)
    n = 0
    for (part, weight) in ((a, 1), ((), 2), (b, 3), (1:2, 4))
        n += length(part) * weight
    end
    n
end
run() = weigh(xs, word[])
