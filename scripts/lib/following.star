"""Following a process from one life to the next, by its name."""

def follower(word, arm_for, tell):
    """Returns start(), which attaches to the process of --pid WORD, and check(notes), to call after each window.

    arm_for(pid) arms all that the process needs. tell(code, text) is told of each gap.
    start() returns the Process whose end ends the run, or None if that goes on through restarts.
    """
    by_name = not word.isdigit()
    state = {"process": None, "ended": None, "failed": None}

    def start():
        state["process"] = attach(pid_of(word)).family
        return None if by_name else state["process"]

    def begin_again(pid):
        disarm()
        armed = catch(arm_for, pid)
        if armed.error:
            disarm()
            arm(profiler())  # so that the windows go on
            fail(armed.error)
        state["process"] = attach(pid).family

    def resume():
        pid = pid_of(word)
        begin_again(pid)
        gap = format_duration((time.now() - state["ended"]).nanoseconds)
        tell("gap", "%s is watched again, as pid %d, after a gap of about %s" % (word, pid, gap))
        state["ended"] = None

    def try_to_resume():
        """After a failure, it waits for other processes, or for a while."""
        pids, failed = processes(word), state["failed"]
        if not pids or failed and failed.pids == pids and time.now() - failed.at < 5 * time.second:
            return
        error = catch(resume).error
        state["failed"] = error and struct(pids = pids, error = error, at = time.now())
        if error and not (failed and failed.error == error):
            tell("cannot_follow", error)

    def check(notes):
        process = state["process"]
        if process.running and "unseen" in [note.code for note in notes]:
            error = catch(begin_again, process.pid).error
            tell("cannot_follow" if error else "gap", error or "%s is armed again, in the file that it has now" % word)
        if process.running or not by_name:
            return
        if not state["ended"]:
            state["ended"] = time.now()
            tell("gap", "%s (pid %d) has ended; waiting for another" % (word, process.pid))
        try_to_resume()

    return struct(start = start, check = check)
