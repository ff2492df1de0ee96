"""Collectives, which hand all their arguments over. See mpir_accel_coll.h."""

from __future__ import annotations

import re

from .chapter import FAIL, Chapter, Function, buffers_of, include, names_of, only_if

# The members of MPIR_Accel_coll_t that each parameter goes to.
MEMBERS = {
    "sendbuf": ["send.buf"],
    "inbuf": ["send.buf"],
    "sendcount": ["send.count"],
    "sendcounts": ["send.counts"],
    "sdispls": ["send.displs"],
    "sendtype": ["send.type"],
    "sendtypes": ["send.types"],
    "recvbuf": ["recv.buf"],
    "inoutbuf": ["recv.buf"],
    "buffer": ["recv.buf"],
    "recvcount": ["recv.count"],
    "recvcounts": ["recv.counts"],
    "rdispls": ["recv.displs"],
    "displs": ["recv.displs"],
    "recvtype": ["recv.type"],
    "recvtypes": ["recv.types"],
    "count": ["send.count", "recv.count"],
    "datatype": ["send.type", "recv.type"],
    "op": ["op"],
    "root": ["root"],
    "comm": ["comm"],
}

IS_ALONE = "comm_ptr->comm_kind == MPIR_COMM_KIND__INTRACOMM && comm_ptr->local_size == 1"


def kind_and_form(func: Function) -> tuple[str, str]:
    name = func["name"].removeprefix("MPI_").upper()
    if name.endswith("_INIT"):
        return name.removesuffix("_INIT"), "PERSISTENT"
    if "request" in names_of(func):
        return name.removeprefix("I"), "NONBLOCKING"
    return name, "BLOCKING"


def is_hooked(func: Function) -> bool:
    return bool(buffers_of(func)) or func["name"] == "MPI_Barrier_init"


def members(func: Function, parameter: str) -> list[str]:
    if parameter == "displs" and "sendcounts" in names_of(func):
        return ["send.displs"]
    if parameter in ("recvcount", "recvcounts") and "op" in names_of(func):
        return [f"{side}.{parameter.removeprefix('recv')}" for side in ("send", "recv")]
    return MEMBERS.get(parameter, [])


def description(func: Function, values: dict[str, str]) -> list[str]:
    """Declares `coll`, given an expression for each parameter."""
    kind, form = kind_and_form(func)
    fields = [f"kind = MPIR_ACCEL_{kind}", f"form = MPIR_ACCEL_{form}"]
    for parameter, value in values.items():
        cast = "(void *) " if parameter in buffers_of(func) else ""
        fields += [f"{member} = {cast}{value}" for member in members(func, parameter)]
    if "op" in values:
        fields.append("named_type = named_type")
    return ["MPIR_Accel_coll_t coll = {", *(f"    .{field}," for field in fields), "};"]


def unvalidated(parameter: str) -> str:
    if parameter.endswith(("counts", "displs")):
        return f"(const void *) {parameter}"
    return "comm_ptr" if parameter == "comm" else parameter


def gate(func: Function) -> str:
    """Some large calls are ours on host memory too, since other ranks may have devices."""
    kind, _ = kind_and_form(func)
    blocks = []
    if kind == "REDUCE_SCATTER":
        return "true"
    if kind in ("GATHER", "SCATTER"):
        blocks = ["sendcount, sendtype", "recvcount, recvtype"]
    elif "op" in names_of(func) and kind != "REDUCE_LOCAL":
        blocks = ["count, datatype" if "count" in names_of(func) else "recvcount, datatype"]
    tests = [f"MPIR_Accel_may_be_large({block})" for block in blocks]
    return " || ".join(["MPIR_Accel_in_play()", *tests])


def count_bytes(line: str) -> str:
    """A rank with no elements returns early, so a peer with empty ones must too."""
    return re.sub(
        r"\b(send|recv|)count == 0",
        lambda test: f"({test[0]} || MPIR_Accel_type_is_empty({test[1] or 'data'}type))",
        line,
    )


class Collectives(Chapter):
    def prepare(self, func: Function) -> None:
        if not is_hooked(func) or "_is_prepared" in func:
            return
        func["_is_prepared"] = True
        include(func, "mpir_accel_coll.h")
        shortcut = func.get("code-early_return", [])
        if shortcut and "op" not in names_of(func):
            shortcut = func["code-early_return"] = [count_bytes(line) for line in shortcut]
        # A lone process copies its buffer at once. That knows nothing of streams, and for
        # Allgatherv forgets the displacement.
        if any("MPIR_Localcopy" in line for line in shortcut):
            is_ours = "true" if "gatherv" in func["name"] else "MPIR_Accel_in_play()"
            func["code-early_return"] = only_if(f"!({IS_ALONE} && {is_ours})", shortcut)

    def prologue(self, func: Function) -> list[str]:
        if not buffers_of(func):
            return []
        lines = description(func, {name: unvalidated(name) for name in names_of(func)})
        lines += ["mpi_errno = MPIR_Accel_coll_translate(&coll);", FAIL]
        lines += [f"{buffer} = coll.{MEMBERS[buffer][0]};" for buffer in buffers_of(func)]
        if "op" not in names_of(func):
            return only_if("unlikely(MPIR_Accel_tags_exist)", lines)
        return [
            "const MPI_Datatype named_type = datatype;",
            *only_if("unlikely(MPIR_Accel_tags_exist)", [*lines, "datatype = coll.recv.type;"]),
        ]

    def body(self, func: Function) -> list[str]:
        if not is_hooked(func):
            return []
        kind, form = kind_and_form(func)
        arguments = list(func["_impl_arg_list"])
        ours = description(func, dict(zip(names_of(func), arguments, strict=True)))
        request = "NULL" if form == "BLOCKING" else "&request_ptr"
        ours.append(f"mpi_errno = MPIR_Accel_coll_call(&coll, {request});")

        # MPICH frees its widened counts only if the call succeeds.
        widens = any("tmp_array" in argument for argument in arguments)
        fail = [*(["MPL_free(tmp_array);"] if widens else []), "goto fn_fail;"]
        before, after = [], []
        if form != "BLOCKING":
            before = ["MPIR_Request *request_ptr = NULL;"]
            completed = "request_ptr = MPIR_Request_create_complete(MPIR_REQUEST_KIND__COLL);"
            after = [*only_if("!request_ptr", [completed]), "*request = request_ptr->handle;"]
        elif not kind.startswith("NEIGHBOR") and kind != "REDUCE_LOCAL":
            before = ["MPIR_Errflag_t errflag = MPIR_ERR_NONE;"]
            # Not every algorithm reports that a peer has failed.
            after = only_if("errflag", ["mpi_errno = MPI_ERR_OTHER;", *fail])
            arguments.append("&errflag")
        stock = f"mpi_errno = MPIR_{func['name'].removeprefix('MPI_')}({', '.join(arguments)});"

        return [
            *before,
            "mpi_errno = MPIR_ACCEL_DECLINED;",
            *only_if(gate(func), ours),
            *only_if("mpi_errno == MPIR_ACCEL_DECLINED", [stock]),
            *only_if("mpi_errno", fail),
            *after,
        ]
