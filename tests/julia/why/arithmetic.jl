# Arithmetic on arrays and on big numbers. test_why_julia.py says how a case is written.

# case: more_dots
# cause: a temporary of array arithmetic | 3x.^2 + 4x - x / 2
const xs = collect(1.0:20)
polynomial(x) = 3x.^2 + 4x - x / 2
run() = polynomial(xs)

# case: mixed_line
# cause: a temporary of array arithmetic
# cause: a slice's copy | [1.0, 2.0, i][1:3]
# cause: an array made on each call | ones(3)
function mixed(n)
    s = 0.0
    for i in 1:n
        s += sum(ones(3) + ones(3) * 2 + [1.0, 2.0, i][1:3])
    end
    s
end
run() = mixed(100)

# case: reduced_broadcast
# cause: a broadcast's result | abs.(x .- 3)
const xs = collect(1.0:100)
spread(x) = maximum(abs.(x .- 3))
run() = spread(xs)

# case: reduced_pair
# cause: a broadcast's result | (x .- y) .^ 2
const xs = collect(1.0:100)
const ys = reverse(xs)
distance(x, y) = sum((x .- y) .^ 2)
run() = distance(xs, ys)

# case: update
# cause: a temporary of array arithmetic | total
const parts = [fill(1.0i, 4) for i in 1:50]
function add_up(parts)
    total = zeros(4)
    for part in parts
        total += part
    end
    total
end
run() = add_up(parts)

# case: product
# cause: a matrix product's result | a * x
using LinearAlgebra
const matrix = ones(8, 8)
const xs = ones(8)
const ys = zeros(8)
function apply!(y, a, x)
    y .= a * x
    sum(y)
end
run() = apply!(ys, matrix, xs)

# case: product_is_not_dotted
# cause: a temporary of array arithmetic | A * x + b
# remedy: elementwise
const matrix = ones(8, 8)
const xs = ones(8)
affine(A, x, b) = A * x + b
run() = affine(matrix, xs, xs)

# case: overlap
# cause: a copy in case arrays overlap (unaliascopy) | u
function smooth!(u, n)
    for _ in 1:n
        @views u[2:end-1] .= 0.5 .* (u[1:end-2] .+ u[3:end])
    end
    u
end
run() = smooth!(collect(1.0:20) .^ 2, 30)

# case: big_numbers
# cause: arithmetic on big numbers | product
function factorial_of(n)
    product = big(1)
    for i in 1:n
        product *= i
    end
    product
end
run() = factorial_of(60)

# case: scalars_beside_arrays
# cause: a temporary of array arithmetic | x - y
const xs = collect(1.0:100)
const ys = reverse(xs)
gap(x, y, n) = 0.5 * maximum(x - y) / (n - 1)
run() = gap(xs, ys, 3)
