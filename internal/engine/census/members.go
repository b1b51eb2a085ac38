package census

// KeepMembers makes the census remember each process of a launch, also after it has ended.
// It returns the set of their pids, which may be read only where the census may.
func (c *Census) KeepMembers(launch int32) map[int32]bool {
	if c.members == nil {
		c.members = map[int32]map[int32]bool{}
	}
	c.members[launch] = map[int32]bool{launch: true}
	return c.members[launch]
}

func (c *Census) noteMember(image *Image) {
	if members := c.members[image.Launch]; members != nil {
		members[image.PID] = true
	}
}
