"""Pieces of the logs of dying jobs."""

OOM = "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB"
PEER_LOST = "RuntimeError: [gloo/tcp/pair.cc:500] Connection closed by peer [10.0.0.4]:5000"


def steps(first=1, last=5, loss=None):
    return "".join(f"step {10 * n} | loss {loss or 3 - n / 50:.4} | lr 1e-3\n"
                   for n in range(first, last + 1))


def traceback(error, rank=None, where="train.py", top=True):
    """Without `top`, it is what a handler would print."""
    lines = ["Traceback (most recent call last):"]
    if top:
        lines += ['  File "main.py", line 9, in <module>', "    main()"]
    lines += [f'  File "{where}", line 40, in step', "    work()", error]
    return "".join(("" if rank is None else f"[rank{rank}]: ") + line + "\n" for line in lines)


def interleaved(*texts):
    return "".join(line for lines in zip(*(text.splitlines(True) for text in texts))
                   for line in lines)


def torchrun_report(rank, local, host, code=1):
    names = {-6: "SIGABRT", -9: "SIGKILL", -11: "SIGSEGV"}
    last = f"Signal {-code} ({names[code]}) received by PID 7" if code < 0 else "None"
    return (f"E0507 08:09:10.1 6 api.py:9] failed (exitcode: {code}) local_rank: {local} (pid: 7)\n"
            + traceback("torch.distributed.elastic.multiprocessing.errors.ChildFailedError: ")
            + f"Root Cause (first observed failure):\n[0]:\n  host      : {host}\n"
            f"  rank      : {rank} (local_rank: {local})\n  exitcode  : {code} (pid: 7)\n"
            f"  traceback : {last}\n")


def watchdog(rank, text):
    return f"[rank{rank}]:[E507 08:09:10.100000000 ProcessGroupNCCL.cpp:600] {text}\n"


def timeouts(*ranks):
    return "".join(watchdog(rank, f"[Rank {rank}] Watchdog caught collective operation timeout: "
                                  "WorkNCCL(SeqNum=12, OpType=ALLREDUCE)") for rank in ranks)


def dump_signal(rank, enqueued, completed):
    return watchdog(rank, f"[PG ID 0 PG GUID 0(default_pg) Rank {rank}] Received a dump signal due "
                          "to a collective timeout from  rank 0 and we will dump. Last enqueued "
                          f"NCCL work: {enqueued}, last completed NCCL work: {completed}.")


def slurm(reason=""):
    return f"slurmstepd: error: *** JOB 55 ON n1 CANCELLED AT 2030-05-07T08:09:10 {reason}***\n"
