package value

// dayMemoSize is the number of slots in a DayMemo: about 45 years of consecutive days.
const dayMemoSize = 1 << 14

// DayMemo is a direct-mapped cache of one function of a day. A column has many rows but few distinct days, and calendar arithmetic is
// slow. The zero value is ready to use.
type DayMemo struct {
	callCount int
	table     *[dayMemoSize]struct{ day, result int64 }
}

// Map replaces each of days with f(day). f must be the same in every call.
func (m *DayMemo) Map(days []int64, f func(day int64) int64) {
	if m.table == nil {
		if m.callCount += len(days); m.callCount < dayMemoSize {
			for i, day := range days {
				days[i] = f(day)
			}
			return
		}
		m.table = new([dayMemoSize]struct{ day, result int64 })
		m.table[0].result = f(0) // an empty slot reads as day 0, which maps only to slot 0
	}
	table := m.table
	for i, day := range days {
		slot := &table[day&(dayMemoSize-1)]
		if slot.day != day {
			slot.day, slot.result = day, f(day)
		}
		days[i] = slot.result
	}
}
