"Whether the tracer is there, paused or not."
ispresent() = PAUSE[] != C_NULL

call(address) = address[] == C_NULL ? nothing : ccall(address[], Cvoid, ())

"Stop recording, in all threads."
pause() = call(PAUSE)

"Record from now on."
resume() = call(RESUME)

begin_region(name::Union{String,Symbol}) =
    ispresent() ? ccall(REGION_BEGIN[], Cvoid, (Cstring,), name) : nothing
begin_region(name) = begin_region(string(name))
end_region() = call(REGION_END)

"""
    @region "name" expr

Run `expr` in a region of that name, and return its value. Regions nest, and tasks that `expr` makes
are in it too. Variables that `expr` assigns stay visible after it.
"""
macro region(name, expr)
    quote
        begin_region($(esc(name)))
        # Unlike `try`, this form opens no scope.
        $(Expr(:tryfinally, esc(expr), :(end_region())))
    end
end
