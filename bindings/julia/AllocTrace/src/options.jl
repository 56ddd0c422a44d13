# Turns keyword arguments into the analyzer's options. The analyzer checks their names and values.

const PATTERN_OPTIONS = (:own, :focus, :ignore)
const REPEATED_OPTIONS = (:suppressions, :debug_dir, :source_map, :ir)

literally(text::AbstractString) = replace(text, r"[\\^$.|?*+()\[\]{}]" => s"\\\0")

"The files in which a module and its submodules define methods of their own functions and types."
function files_of(owner::Module, files = Set{String}())
    for name in names(owner; all = true)
        isdefined(owner, name) && !Base.isdeprecated(owner, name) || continue
        value = getfield(owner, name)
        if value isa Module && value !== owner && parentmodule(value) === owner
            files_of(value, files)
        elseif value isa Union{Function,Type} && !(name in (:eval, :include))
            union!(files, String(method.file) for method in methods(value, owner))
        end
    end
    return files
end

"A regular expression for the frames of a module or a function. A text is one already."
function pattern(owner::Module)
    # Only Base's files have relative paths.
    owner in (Base, Core) && return raw"^[^/].*\.jl$"
    Base.is_root_module(owner) && owner !== Main && return "^$(literally(String(nameof(owner))))\$"
    files = sort!(collect(files_of(owner)))
    isempty(files) && throw(ArgumentError("$owner has no functions of its own. Name a function or a file."))
    return join(("^$(literally(file))\$" for file in files), '|')
end
pattern(f::Union{Function,Type}) = "^$(literally(name_of(f)))\$"
pattern(regex::Regex) = (regex.compile_options & Base.PCRE.CASELESS == 0 ? "" : "(?i)") * regex.pattern
pattern(text::Union{AbstractString,Symbol}) = String(text)
pattern(other) = throw(ArgumentError(
    "own, focus and ignore take a module, a function or a regular expression, and not a $(typeof(other))."))

function option_words(name::Symbol, @nospecialize(value))
    option = "--" * replace(String(name), '_' => '-')
    value === true && return [option]
    (value === false || value === nothing) && return String[]
    values = value isa Union{Tuple,AbstractVector} ? collect(Any, value) : Any[value]
    isempty(values) && return String[]
    name in REPEATED_OPTIONS && return ["$option=$each" for each in values]
    name in PATTERN_OPTIONS || return ["$option=$(join(values, ','))"]
    # Without the comment, the analyzer tries files and packages only if no function matches.
    return ["$option=" * (length(values) > 1 ? "(?#list)" : "") * join(("(?:$(pattern(each)))" for each in values), '|')]
end

"The option that selects a measurement, or a region that was entered during it."
region_word(serial::UInt32, inner = nothing) =
    "--region=measurement $serial" * (inner === nothing ? "@1" : "/$inner")

"The options for a query about these measurements."
function query_words(serials::Vector{UInt32}, @nospecialize(options))
    words = String[region_word(serial, get(options, :region, nothing)) for serial in serials]
    for (name, value) in options
        name == :region || append!(words, option_words(name, value))
    end
    return words
end
