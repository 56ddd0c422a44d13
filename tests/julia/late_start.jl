# Starts the tracer in a Julia that has been running, and prints Julia's own counts.
mutable struct Entry
    value::Int
end

const kept = sizehint!(Entry[], 10_000)
const latest = Ref{Any}()

@noinline function compiled_earlier(count)
    for i in 1:count
        push!(kept, Entry(i)) # kept
        @noinline setindex!(latest, Entry(-i)) # dropped
    end
end

function attach(library)
    request = zeros(UInt8, 8 + 8192 + 4096)
    request[1] = 1
    copyto!(request, 9, codeunits("ALLOCTRACE_OUTPUT=t.trace"))
    entry = Libc.Libdl.dlsym(Libc.Libdl.dlopen(library), :alloctrace_attach)
    @assert ccall(entry, Cint, (Ptr{UInt8},), request) == 1
end

counted(f, count) = @allocations f(count)

compiled_earlier(10)
attach(ARGS[1])
empty!(kept)

@noinline function compiled_later(count)
    for i in 1:count
        @noinline setindex!(latest, Entry(i))
    end
end

println(counted(compiled_earlier, 1000), " ", counted(compiled_later, 500))
latest[] = nothing
GC.gc()
