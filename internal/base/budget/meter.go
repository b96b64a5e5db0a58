package budget

// Meter tracks one consumer's reservation in an account. The zero Meter has no limit.
type Meter struct {
	account  *Account
	consumer string
	reserved int64
}

// Reset releases m's reservation, and charges account from now on. The previous account must not have been closed yet.
func (m *Meter) Reset(account *Account, consumer string) {
	if m.reserved > 0 {
		m.account.Shrink(m.reserved)
	}
	*m = Meter{account: account, consumer: consumer}
}

// Set grows or shrinks the reservation to bytes.
func (m *Meter) Set(bytes int64) error { return m.account.Resize(&m.reserved, bytes, m.consumer) }

// CheckCanceled returns an error if the query that m belongs to is canceled.
func (m *Meter) CheckCanceled() error { return m.account.CheckCanceled() }

// Grow adds bytes to the reservation.
func (m *Meter) Grow(bytes int64) error { return m.Set(m.reserved + bytes) }
