package client

// killGroup has nothing to do: what a child starts belongs to its job object.
func killGroup(int) {}
