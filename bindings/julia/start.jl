# `alloctrace julia` loads this first. Left to itself, a prompt might ask Pkg, and so the network.
let package = Base.identify_package("AllocTrace")
    if Base.JLOptions().use_compiled_modules == 1 && !Base.isprecompiled(package)
        Base.compilecache(package)
    end
end
using AllocTrace
