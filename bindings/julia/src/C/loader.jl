# The library is found by the first call, not by `using`, so that packages which depend on this one
# precompile without it, and no cache holds its path.

const FILE_NAME = "libcuplus.so"
const LOADING = ReentrantLock()
const LIBRARY = Ref(C_NULL)

function refuse(problem::String)
    error("$problem\nTo get the library, run `make` in a checkout of libcuplus, which needs Rust. " *
          "Then set CUPLUS_LIBRARY to the full path of target/release/$FILE_NAME.")
end

# A setting that is wrong is an error, and never a reason to load some other copy.
function locate(setting::AbstractString, package::Union{String,Nothing})::String
    isempty(setting) || return isdir(setting) ? abspath(setting, FILE_NAME) : abspath(setting)
    package === nothing && return FILE_NAME
    for folder in ("lib", "../../target/release")
        path = normpath(package, folder, FILE_NAME)
        isfile(path) && return path
    end
    return FILE_NAME
end

function open_library(path::String)::Ptr{Cvoid}
    handle = try
        Libdl.dlopen(path)
    catch cause
        cause isa ErrorException || rethrow()
        refuse("CuPlus $(cause.msg)")
    end
    entry = Libdl.dlsym(handle, :cuplus_version; throw_error=false)
    if entry === nothing || ccall(entry, UInt32, ()) < CUPLUS_VERSION
        found = Libdl.dlpath(handle)
        Libdl.dlclose(handle)
        refuse("$found is older than CuPlus needs, or is not libcuplus.")
    end
    return handle
end

function library()::Ptr{Cvoid}
    @lock LOADING begin
        if LIBRARY[] == C_NULL
            setting = strip(get(ENV, "CUPLUS_LIBRARY", ""))
            LIBRARY[] = open_library(locate(setting, pkgdir(@__MODULE__)))
        end
    end
    return LIBRARY[]
end

mutable struct Export
    const name::Symbol
    @atomic address::Ptr{Cvoid}
end

@inline function address(entry::Export)::Ptr{Cvoid}
    known = @atomic :acquire entry.address
    return known == C_NULL ? resolve(entry) : known
end

# Finalizers come here too, and must not wait for a lock. By then the library is loaded.
@noinline function resolve(entry::Export)::Ptr{Cvoid}
    handle = LIBRARY[] == C_NULL ? library() : LIBRARY[]
    return @atomic entry.address = Libdl.dlsym(handle, entry.name)
end

# As `@ccall`, for an export of the library. From Julia 1.12 on, other threads can collect garbage during
# the call; `ccall` keeps the arguments alive.
macro libcall(signature::Expr)
    (name, parameters...), result = signature.args[1].args, signature.args[2]
    function_pointer = Expr(:$, :($address($(Export(name, C_NULL)))))
    options = VERSION >= v"1.12" ? [:(gc_safe = true)] : []
    return esc(:(@ccall $(options...) $function_pointer($(parameters...))::$result))
end
