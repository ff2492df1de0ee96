"""Point-to-point and partitioned calls, which admit their buffers."""

from __future__ import annotations

from .chapter import FAIL, Chapter, Function, buffers_of, companion, include, names_of, only_if

# These pass their buffer to the device before they do anything else.
DIRECT = {
    f"MPI_{name}"
    for name in ("Send", "Ssend", "Rsend", "Recv", "Isend", "Issend", "Irsend", "Irecv")
}

# These return only when their transfers are over.
BLOCKING = {
    f"MPI_{name}"
    for name in ("Send", "Ssend", "Rsend", "Recv", "Mrecv", "Sendrecv", "Sendrecv_replace")
}

ATTACHING = {"MPI_Buffer_attach", "MPI_Buffer_detach"}


def is_persistent(func: Function) -> bool:
    return bool(func["name"].endswith("_init"))


def admission(func: Function, buffer: str) -> list[str]:
    peers = {"sendbuf": ["dest"], "recvbuf": ["source"]}.get(buffer, ["dest", "source"])
    peers = [peer for peer in peers if peer in names_of(func)]
    if len(peers) == 2:
        peer = "dest == MPI_PROC_NULL ? source : dest"
    else:
        peer = peers[0] if peers else "MPI_ANY_SOURCE"
    count = companion(func, buffer, "count")
    if "partitions" in names_of(func):
        count = f"partitions > 0 ? (MPI_Aint) partitions * {count} : 0"
    datatype = companion(func, buffer, "datatype")
    address = f"{buffer}_address"
    hook = "MPIR_Accel_admit_for_good" if is_persistent(func) else "MPIR_Accel_admit"
    return [
        f"void *{address};",
        f"mpi_errno = {hook}({buffer}, {count}, {datatype}, {peer}, &{address});",
        FAIL,
        f"{buffer} = {address};",
    ]


class PointToPoint(Chapter):
    def prepare(self, func: Function) -> None:
        if func["name"] in ATTACHING or is_persistent(func):
            include(func, "mpir_accel_pt2pt.h")

    def prologue(self, func: Function) -> list[str]:
        call = func["name"]
        buffers = [] if call in ATTACHING else buffers_of(func)
        gate = "MPIR_Accel_must_admit_direct()" if call in DIRECT else "MPIR_Accel_in_play()"
        return only_if(gate, [line for buffer in buffers for line in admission(func, buffer)])

    def body(self, func: Function) -> list[str]:
        if func["name"] not in ATTACHING:
            return []
        hook = f"MPIR_Accel_{func['name'].removeprefix('MPI_').lower()}"
        return [f"mpi_errno = {hook}({', '.join(func['_impl_arg_list'])});", FAIL]
