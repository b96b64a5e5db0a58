//go:build !invariants

package testknobs

// CheckInvariants enables expensive assertions. The build tag "invariants" sets it.
const CheckInvariants = false
