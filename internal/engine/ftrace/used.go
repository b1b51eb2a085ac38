package ftrace

// HasUsed says whether the engine made anything in the kernel in a keeper's session.
func (e *Engine) HasUsed(id string) bool { return e.instanceOf != nil && e.instanceOf.ID == id }
