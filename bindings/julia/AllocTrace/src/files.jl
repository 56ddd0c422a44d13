# Revise leaves a method's lines as they were when text is added above it, so a result needs the
# text that each method was read from. The tracer sees methods being defined, but not those that
# come from a package's cache. These functions give it the files of such packages.

keep_file(path::String, is_new::Bool) = ccall(JULIA_FILE[], Cvoid, (Cstring, Cint), path, is_new)

function keep_folder(folder::String, is_new::Bool)
    for name in readdir(folder)
        path = joinpath(folder, name)
        endswith(name, ".jl") && keep_file(path, is_new)
        isdir(lstat(path)) && keep_folder(path, is_new)
    end
end

"Keeps a package's files, unless it came with Julia or Pkg installed it, which makes them read-only."
function keep_package(package::Base.PkgId, is_new::Bool)
    origin = get(Base.pkgorigins, package, nothing)
    path = origin === nothing ? nothing : origin.path
    (path isa String && package.name != "AllocTrace" && !startswith(path, Sys.STDLIB)) || return
    try
        uperm(path) & 0x02 == 0 && return
        folder = dirname(path)
        basename(folder) == "src" ? keep_folder(folder, is_new) : keep_file(path, is_new)
    catch error
        # Without the text, a result says that the file has changed.
        error isa Base.IOError || rethrow()
    end
end

keep_new_package(package::Base.PkgId) = keep_package(package, true)

function keep_package_files()
    keep_file("", false)
    for package in collect(keys(Base.loaded_modules))
        keep_package(package, false)
    end
    push!(Base.package_callbacks, keep_new_package)
end
