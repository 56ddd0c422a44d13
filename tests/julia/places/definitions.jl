abstract type Shape{T} end
"A documented type."
struct Polygon{T<:Real} <: Shape{T}
    corners::Vector{T}
end
mutable struct Slot
    value::Union{Int,Nothing}
end
area(x::AbstractVector{T}, y = 2; z = 3) where {T<:Real} = x
@inline function perimeter(p::Polygon, rest...)
    map(x -> x, rest)
end
half(x)::Float64 = x / 2
macro same(x)
    x
end
const SIDES = 3
import Base: show
