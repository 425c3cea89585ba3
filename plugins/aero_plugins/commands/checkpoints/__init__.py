"""What `aero run` keeps on disk so that it can go on after a kill.

`file` is the checkpoint, which is replaced whole. `journal` holds the samples so far and only
grows. `keeper` writes both during a run, and `resuming` decides where a run starts.
"""
