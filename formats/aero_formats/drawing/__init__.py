"""What a picture of a scene shows, for the formats that make one.

`props` lists the things to draw, `stage` knows where up is and where to look from, and `surfaces`
makes triangles. `frames` moves arrays of poses, and `spool` keeps those of a long run on disk.
"""
