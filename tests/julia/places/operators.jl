struct S
    x::Int
end
const NAMES = [:\, :/, :-, :<, :<<, :<=, :|>, :^, :⊗, :.., Symbol("a \"b\" (c); \\5C")]
for (count, name) in enumerate(NAMES)
    callee = isdefined(Base, name) ? GlobalRef(Base, name) : name
    @eval @noinline $callee(a::S, b::S) = Ref(a.x + b.x)
    for _ in 1:count
        Base.donotdelete(Base.invokelatest(eval(callee), S(1), S(2)))
    end
end
