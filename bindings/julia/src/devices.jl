"""
    CuPlus.version() -> VersionNumber

The version of the loaded library.
"""
function version()::VersionNumber
    number = C.cuplus_version()
    return VersionNumber(number ÷ 10000, number ÷ 100 % 100, number % 100)
end

"""
    CuPlus.backend() -> Symbol

What runs the work: `:cuda`, or `:host` for the CPU.
"""
function backend()::Symbol
    return result(C.cuplus_backend_kind, C.cuplus_backend) == C.CUPLUS_BACKEND_CUDA ? :cuda : :host
end

"""
    CuPlus.driver_version() -> VersionNumber

The newest CUDA version that the driver runs, or `v"0"` on the host back end.
"""
function driver_version()::VersionNumber
    number = result(Int32, C.cuplus_driver_version)
    return VersionNumber(number ÷ 1000, number % 1000 ÷ 10)
end

"""
    CuPlus.Device(ordinal)

A device, by the driver's `ordinal`, which counts from 0.
"""
struct Device
    ordinal::Int32
    Device(ordinal::Integer) = new(in_range(Int32, ordinal, "a device's ordinal"))
end

Base.cconvert(::Type{Int32}, device::Device) = device.ordinal

"""
    CuPlus.devices() -> Vector{Device}

All devices. The host back end has one.
"""
devices()::Vector{Device} = Device.(0:result(Int32, C.cuplus_device_count)-1)

"""
    CuPlus.properties(device) -> NamedTuple

The device's `name`, `uuid`, `pci_address`, `total_bytes`, `capability` and `multiprocessors`.
"""
function properties(device::Device)
    info = result(C.cuplus_device_info, C.cuplus_device_properties, device)
    return (
        name=text(collect(info.name)),
        uuid=Base.UUID(ntoh(only(reinterpret(UInt128, collect(info.uuid))))),
        pci_address=text(collect(info.pci_address)),
        total_bytes=Int(info.total_bytes),
        capability=VersionNumber(info.compute_major, info.compute_minor),
        multiprocessors=Int(info.multiprocessors),
    )
end

text(characters::Vector{Cchar})::String = GC.@preserve characters unsafe_string(pointer(characters))
