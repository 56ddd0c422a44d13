# `alloctrace julia` loads this first. The package beside it is taken, whatever the project lists.
pushfirst!(LOAD_PATH, @__DIR__)
try
    # Left to itself, a prompt might have Pkg compile it, and Pkg would ask the network.
    local package = Base.identify_package("AllocTrace")
    if Base.JLOptions().use_compiled_modules == 1 && !Base.isprecompiled(package)
        Base.compilecache(package)
    end
    @eval using AllocTrace
finally
    popfirst!(LOAD_PATH)
end
