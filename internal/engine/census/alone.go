package census

// SetAlone says whether launched and attached processes are traced without their
// children. Those still count as their family, and so are stopped with them.
func (c *Census) SetAlone(alone bool) { c.alone = alone }

// LeavesOut says whether a process is such a child.
func (c *Census) LeavesOut(image *Image) bool {
	return c.alone && image.Traced() && image.Launch != image.PID
}

// asEvidence returns a copy of an image, in which a child that is left out is not traced.
func (c *Census) asEvidence(image *Image) Image {
	evidence := *image
	if c.LeavesOut(image) {
		evidence.Launch = 0
	}
	return evidence
}
