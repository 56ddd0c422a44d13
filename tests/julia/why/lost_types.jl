# Boxes and dynamic calls, each traced to where a type was lost.

# case: untyped_global
# cause: an untyped global | scale
scale = 2.5
function weigh(values)
    total = 0.0
    for x in values
        total += x * scale
    end
    total
end
const values = collect(1.0:100.0)
run() = weigh(values)

# case: global_behind_a_call
# cause: an untyped global | offset
offset = 0.5
@noinline shifted(x) = x + offset
function total(n)
    s = 0.0
    for i in 1:n
        s += 2 * shifted(1.0i)
    end
    s
end
run() = total(100)

# case: global_assigned
# cause: an assignment to a global | latest
# remedy: work on a local variable inside a function, and assign `latest` once
# edit: global latest = 0.5i => mine = 0.5i
# edit: mine::Float64 => (global latest = mine)::Float64
latest = 0.0
function run()
    mine = 0.0
    for i in 1:100
        global latest = 0.5i
    end
    mine::Float64
    latest
end

# case: incomplete_field
# cause: a field that is not concrete | Rig.spring
struct Spring{T}
    k::T
end
struct Rig
    spring::Spring
end
function energy(rig, n)
    e = 0.0
    for x in 1.0:n
        e += rig.spring.k * x * x
    end
    e
end
const rigs = [Rig(Spring(2.5))]
run() = energy(rigs[1], 100)

# case: abstract_fields
# cause: a field that is not concrete | P.x
struct P; x::Real; y::Real; end
products(v) = (s = 0.0; for p in v; s += p.x * p.y; end; s)
const points = [P(1.0i, 2.0) for i in 1:100]
run() = products(points)

# case: untyped_field_assigned
# cause: a field that is not concrete | Meter.reading
mutable struct Meter
    reading
    count::Int
end
@noinline read!(meter, x) = (meter.reading = x; nothing)
const meter = Meter(0.0, 0)
run() = foreach(i -> read!(meter, 0.5i), 1:100)

# case: function_field
# cause: a field that is not concrete | Model.f
struct Model
    f::Function
end
@noinline function apply(model, n)
    s = 0.0
    for i in 1:n
        s += model.f(1.0i)
    end
    s
end
run() = apply(Model(sin), 100)

# case: filled_any_vector
# cause: an abstract container | out
function halves(n)
    out = []
    for i in 1:n
        push!(out, 0.5i)
    end
    length(out)
end
run() = halves(100)

# case: abstract_elements
# cause: an abstract container | shapes
# remedy: if the elements differ, keep one container for each type
# edit: Shape[kind(1.0i) for kind in kinds for i in 1:20] => map(kind -> kind.(1.0:20.0), kinds)
# edit: run() = areas(all) => run() = sum(areas, all)
abstract type Shape end
for i in 1:6
    name = Symbol(:S, i)
    @eval struct $name <: Shape; r::Float64; end
    @eval area(shape::$name) = $i * shape.r
end
areas(shapes) = (s = 0.0; for shape in shapes; s += area(shape); end; s)
const kinds = (S1, S2, S3, S4, S5, S6)
const all = Shape[kind(1.0i) for kind in kinds for i in 1:20]
run() = areas(all)

# case: any_dictionary
# cause: an abstract container | options
# remedy: give `options` a concrete element type where it is made
# edit: Dict{String,Any} => Dict{String,Float64}
function accrue(options, n)
    s = 0.0
    for i in 1:n
        s += options["rate"] * i
    end
    s
end
const settings = Dict{String,Any}("rate" => 1.5)
run() = accrue(settings, 100)

# case: abstract_vector_in_base
# cause: an abstract container | items
# remedy: give `items` a concrete element type where it is made
# edit: Real[ => Float64[
@noinline total(items) = sum(items)
const numbers = Real[0.5i for i in 1:100]
run() = total(numbers)

# case: captured
# cause: a captured variable | s
function total(values)
    s = 0.0
    foreach(x -> (s += x), values)
    s
end
const values = collect(1.0:100.0)
run() = total(values)

# case: captured_argument
# cause: a captured variable | r
# remedy: wrap the closure in `let r = r`
# edit: x -> x * r => let r = r; x -> x * r; end
function multiplier(r::Int)
    if r < 0
        r = -r
    end
    x -> x * r
end
const factor = Ref(-1000)
run() = (s = 0; for i in 1:100; s += multiplier(factor[])(1000i); end; s)

# case: passed_on_function
# cause: an argument that is not specialized | f
outer(f, n) = (s = 0.0; for i in 1:n; s += middle(f, 1.0i); end; s)
@noinline middle(f, x) = inner(f, x)
@noinline inner(f, x) = f(x)
run() = outer(sin, 100)

# case: passed_on_with_keywords
# cause: an argument that is not specialized | visit
deep_enough(depth; floor=1000) = depth >= floor
function descend(visit, depth; opts...)
    deep_enough(depth; opts...) && return finish(visit, depth)
    descend(visit, depth + 1; opts...)
end
@noinline finish(visit, depth) = visit(depth)
run() = (s = 0.0; for i in 1:100; s += descend(sqrt, 1000 + i; floor=1010 + i); end; s)

# case: passed_on_type
# cause: an argument that is not specialized | T
@noinline convert_to(T, x) = parse_as(T, x)
@noinline parse_as(::Type{T}, x) where {T} = T(x)
const count = Ref(100)
run() = (s = 0.0; for i in 1:count[]; s += convert_to(Float32, 0.5i); end; s)

# case: passed_on_varargs
# cause: an argument that is not specialized | xs
@noinline total(xs::Vararg{Any,N}) where {N} = sum(xs)
@noinline pass_on(xs...) = total(xs...)
const count = Ref(100)
run() = (s = 0.0; for i in 1:count[]; s += pass_on(0.5i, 1.0i, 2.0i, 3.0i, 4.0i); end; s)

# case: unstable_return
# cause: an unstable return type | find
# remedy: make `find` return one type on all its paths
# edit: isodd(i) ? nothing : => isodd(i) ? (0.0, "") :
const labels = ["even"]
@noinline find(i) = isodd(i) ? nothing : (0.5i, labels[1])
run() = (s = 0.0; for i in 1:100; x = find(i); x === nothing || (s += x[1]); end; s)

# case: changing_variable
# cause: a variable that changes its type | best
# remedy: give `best` values of one type on all paths
# edit: i % 4 == 0 ? (x,) : i % 4 == 1 ? (x, x) : i % 4 == 2 ? x + im : (i, x) => (1.0i, x)
function run()
    best = nothing
    for i in 1:99
        x = sqrt(i)
        best = i % 4 == 0 ? (x,) : i % 4 == 1 ? (x, x) : i % 4 == 2 ? x + im : (i, x)
    end
    last(best)
end

# case: splatted_vector
# cause: splatting | v
@noinline add3(a, b, c) = a + b + c
totals(vs) = (s = 0.0; for v in vs; s += add3(v...); end; s)
const triples = [[1.0i, 2.0, 3.0] for i in 1:100]
run() = totals(triples)

# case: splatted_reduction
# cause: splatting | values
const values = collect(1.0:20.0)
run() = max(values...)

# case: keyword_dictionary
# cause: keywords splatted from a dictionary | options
@noinline line(x; a = 1.0, b = 2.0) = a * x + b
const options = Dict(:a => 2.0)
run() = (s = 0.0; for i in 1:100; s += line(1.0i; options...); end; s)

# case: tuple_of_unknown_length
# cause: a type that depends on a value | ntuple
# remedy: use a generator or a view in place of the tuple
# edit: ntuple(j -> v[j], i % 4 + 1) => v[j] for j in 1:i % 4 + 1
heads(v) = (s = 0.0; for i in 1:100; s += sum(ntuple(j -> v[j], i % 4 + 1)); end; s)
const values = collect(1.0:4.0)
run() = heads(values)

# case: value_as_type
# cause: a type that depends on a value | Val
# remedy: or use the plain value
# edit: power(0.5i, Val(n)) => (0.5i)^n
@noinline power(x, ::Val{N}) where {N} = x^N
@noinline powers(n) = (s = 0.0; for i in 1:100; s += power(0.5i, Val(n)); end; s)
const exponent = Ref(2)
run() = powers(exponent[])

# case: indexed_mixed_tuple
# cause: a field that is chosen at run time | t
# remedy: go through `t` with `map`, `foreach` or `sum`
# edit: (s = 0.0; for i in eachindex(t); s += t[i]; end; s) => sum(Float64, t)
@noinline total(t) = (s = 0.0; for i in eachindex(t); s += t[i]; end; s)
const mixed = Ref((1.0, 2000, 3f0, 1 // 2, Float16(4)))
run() = total(mixed[])
