# The analyzer knows these functions by name, and leaves out what they allocate themselves.

const KEPT_INPUTS = Ref(0)

"Copies what was typed at the prompt into the trace, under the names that the REPL gave it."
function keep_typed_source()
    isdefined(Base, :active_repl) || return
    repl = Base.active_repl
    hasproperty(repl, :interface) && isdefined(repl, :interface) || return
    history = repl.interface.modes[1].hist
    inputs = history.history::Vector{String}
    for index in (history.start_idx::Int + KEPT_INPUTS[] + 1):length(inputs)
        name = "REPL[$(KEPT_INPUTS[] += 1)]"
        ccall(SOURCE[], Cvoid, (Cstring, Cstring, Ptr{UInt8}), name, name, inputs[index])
    end
end

@noinline function start_measuring()
    ispresent() || error("Julia is not running under the tracer. Start it with: alloctrace julia")
    keep_typed_source()
    serial = ccall(MEASURE_BEGIN[], UInt32, ())
    serial > 0 || error("Tracing has stopped, or never began. To see why: alloctrace doctor")
    return serial
end

@noinline function stop_measuring()
    call(MEASURE_END)
    call(KEEP_TYPED_CODE)
end

@noinline run_measured(f::F, arguments::Vararg{Any,N}) where {F,N} = @noinline f(arguments...)

"The call is compiled, if it has to be, while the tracer is looking."
@noinline function measure_call(@nospecialize(f), @nospecialize(arguments...))
    serial = start_measuring()
    value = try
        Base.inferencebarrier(run_measured)(f, arguments...)
    finally
        stop_measuring()
    end
    return conclude(serial, value)
end

is_atom(part) = !(part isa Expr) || (part.head == :... && !(part.args[1] isa Expr))

is_field(part) = Meta.isexpr(part, :.) && part.args[2] isa QuoteNode

is_from_base(callee) = callee isa Symbol && Base.isexported(Base, callee) &&
                       isdefined(Main, callee) && getfield(Main, callee) === getfield(Base, callee)

function is_plain_call(expr, passes = is_atom)
    callee = expr.args[1]
    broadcasts = callee isa Symbol && Base.isoperator(callee) && startswith(String(callee), ".")
    return all(passes, expr.args) && !broadcasts
end

# Syntax that stands for a call. Julia 1.12 infers none of it in a top-level statement that assigns
# a global, so in `result = @alloctrace x[2:end]` it would box what it otherwise does not.
const CALL_LIKE = (:call, :ref, :., :string, :vect, :vcat, :hcat, :comprehension)

"With `apart`, a call gets its arguments by value, so that no global makes it box its result."
function measurement(source::LineNumberNode, expr, apart::Bool, passes = is_atom)
    if apart && Meta.isexpr(expr, CALL_LIKE)
        is_plain = expr.head == :call && is_plain_call(expr, passes)
        parts = is_plain ? expr.args : [Expr(:->, :(), Expr(:block, source, expr))]
        return esc(Expr(:call, measure_call, parts...))
    end
    # The user's function gets code, and IR, of its own. Base's are inlined as they would be in
    # @allocations: many are not specialized on a function argument, and box it when called.
    if Meta.isexpr(expr, :call) && is_plain_call(expr) && !is_from_base(expr.args[1])
        expr = :(Base.@noinline $expr)
    end
    quote
        Base.Experimental.@force_compile
        local serial = start_measuring()
        local value = $(Expr(:tryfinally, esc(expr), :(stop_measuring())))
        conclude(serial, value)
    end
end

"""
    @alloctrace expr

Run `expr` once, print where it allocated, and return a [`Result`](@ref). Its counts are those of
`@allocations` and `@allocated`, but without what compiling took.
"""
macro alloctrace(expr)
    # As in @allocations, which changed in this.
    :(announce($(measurement(__source__, expr, VERSION >= v"1.12"))))
end

"""
    @test_allocations limit expr

Test that `expr` allocates at most `limit` times, compiling aside. A failure prints the lines that
allocated. Without the tracer the test is an error.
"""
macro test_allocations(limit, expr)
    measured = Expr(:macrocall, GlobalRef(AllocTrace, Symbol("@measured")), __source__, expr)
    condition = :($allocations_within($measured, $limit) <= $limit)
    esc(Expr(:macrocall, GlobalRef(Test, Symbol("@test")), __source__, condition))
end

macro measured(expr)
    measurement(__source__, expr, true, part -> is_atom(part) || is_field(part))
end
