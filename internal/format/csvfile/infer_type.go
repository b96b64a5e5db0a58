package csvfile

import (
	"cmp"
	"fmt"
	"strings"
)

// tableEvidence is what the columns of a table prove about its formats. It resolves columns that are ambiguous by themselves.
type tableEvidence struct {
	delimiter byte
	// provenFormats holds the decimal separators and date orders that are the only valid format of some column.
	provenFormats formatSet
	// hasCertainDecimalComma is set if some column has a decimal comma that cannot separate two list items.
	hasCertainDecimalComma bool
	// hasUnorderedDates is set if some column certainly holds dates, and Options.DateOrder applies to them.
	hasUnorderedDates bool
}

func collectEvidence(columns []*column, delimiter byte) tableEvidence {
	evidence := tableEvidence{delimiter: delimiter}
	for _, c := range columns {
		switch {
		case c.isKey:
		case c.candidates == decimalPoint && c.hasAll(hasPointFloat|hasPoint):
			evidence.provenFormats |= decimalPoint
		case c.candidates == decimalComma && c.hasAll(hasCommaFloat|hasComma):
			evidence.provenFormats |= decimalComma
			evidence.hasCertainDecimalComma = evidence.hasCertainDecimalComma || c.hasAny(hasCertainDecimalComma)
		case c.candidates&anyDate != 0:
			if (c.candidates == dayFirst || c.candidates == monthFirst) && !c.hasAny(hasShortYear) {
				evidence.provenFormats |= c.candidates
			}
			evidence.hasUnorderedDates = evidence.hasUnorderedDates || c.hasAll(hasUnorderedDate|hasCertainDate)
		}
	}
	return evidence
}

// inferType sets the column's type, decimal separator and date order, or returns an AmbiguityError.
func (c *column) inferType(opts *Options, evidence tableEvidence) (err error) {
	c.typeName, c.isList = strings.CutSuffix(c.declaredType, "[]")
	c.decimalSeparator, c.order, c.listDelimiter = '.', dayFirst, opts.ListDelimiter
	c.firstYear = cmp.Or(opts.FirstYear, defaultFirstYear)
	if opts.Decimal != "" && !c.isKey {
		c.decimalSeparator = opts.Decimal[0]
		c.candidates &^= map[byte]formatSet{'.': decimalComma, ',': decimalPoint}[c.decimalSeparator]
	}
	if order, ok := map[string]formatSet{"dmy": dayFirst, "mdy": monthFirst, "ymd": yearFirst}[opts.DateOrder]; ok {
		c.order = order
	}
	if c.hasAny(hasListDelimiter) {
		c.isList = true
	}
	inferred := "string"
	switch {
	case !c.hasAny(hasValue | hasNullMarker):
		inferred = ""
	case !c.hasAny(hasValue):
	case c.candidates&anyNumber != 0 && c.isKey:
		inferred = c.inferNumericKeyType()
	case c.candidates&anyNumber != 0:
		inferred, err = c.inferNumericType(opts, evidence)
	case c.candidates&anyDate != 0:
		inferred, err = c.inferDateType(opts, evidence)
	case c.candidates == timeOfDay && c.hasAny(hasSeconds):
		inferred = "localtime"
	case c.candidates == boolean:
		inferred = "boolean"
	}
	if c.typeName == "" {
		c.typeName = inferred
	}
	return err
}

func (c *column) inferNumericType(opts *Options, evidence tableEvidence) (typeName string, err error) {
	candidates, provenFormats := c.candidates&anyNumber, evidence.provenFormats&anyNumber
	isSemicolonDelimited := evidence.delimiter == ';' // as in locales with a decimal comma
	switch {
	case candidates != anyNumber:
	case !c.hasAny(hasPoint | hasComma):
		candidates = decimalPoint
	case !c.hasAny(hasComma) && !isSemicolonDelimited && provenFormats&decimalComma == 0:
		candidates = decimalPoint // 1.234, as programs write it
	case provenFormats == decimalPoint || provenFormats == decimalComma && (isSemicolonDelimited || !c.hasAny(hasPoint)):
		candidates = provenFormats
	default:
		return "", c.newAmbiguityError(c.example,
			`may have a decimal separator or a thousands separator; set csv: {decimal: "."} or {decimal: ","}`)
	}
	isFloat := c.hasAny(hasPointFloat)
	if candidates == decimalComma {
		c.decimalSeparator, isFloat = ',', c.hasAny(hasCommaFloat)
	}
	// In a column with no fractional value, 192.168.100.200 and 555 123 456 are more likely identifiers than grouped digits.
	mayBeIdentifier := c.hasAny(hasSpaceGrouping) || candidates == decimalComma && c.hasAny(hasPoint) && !isSemicolonDelimited
	switch {
	case c.declaredType != "":
		return "", nil
	case !isFloat && mayBeIdentifier && opts.Decimal == "" && provenFormats != decimalComma:
		return "string", nil
	case c.hasAny(hasAccountingSign) && !c.isAccountingColumn():
		numericType := "int"
		if isFloat {
			numericType = "float"
		}
		return "", c.newAmbiguityError(c.accountingExample, "may be a negative number or text; set csv: "+c.formatTypeChoice(numericType))
	case candidates == decimalComma && opts.Decimal == "" && c.hasAll(hasCommaFloat|hasComma) && c.mayHoldIntegerLists(evidence):
		return "", c.newAmbiguityError(c.example,
			`may be a number with a decimal comma or a list; set csv: {decimal: ","} or {`+c.formatTypeSetting("string")+"}")
	case c.hasAny(hasIntOverflow) || isFloat && c.hasAny(hasLargeInt):
		return c.chooseExactType(isFloat), nil
	case isFloat:
		return "float", nil
	}
	return "int", nil
}

// isAccountingColumn reports whether (5) and 5- are certainly negative: the column has amounts with separators, some of them
// unsigned, and none with a leading minus sign. Otherwise they may be years or footnotes, as (1995) and 2019- are.
func (c *column) isAccountingColumn() bool {
	return c.hasAny(hasPoint|hasComma) && c.hasAny(hasUnsignedNumber) && !c.hasAny(hasMinusSign)
}

// mayHoldIntegerLists reports whether the values of a column such as "2,3" may be lists rather than numbers with a decimal comma.
func (c *column) mayHoldIntegerLists(evidence tableEvidence) bool {
	if evidence.provenFormats&decimalPoint != 0 {
		return evidence.delimiter != ';' || !c.hasAny(hasCertainDecimalComma)
	}
	return evidence.delimiter == ',' && !evidence.hasCertainDecimalComma
}

// chooseExactType returns the type of a numeric column that neither int64 nor float64 holds exactly.
func (c *column) chooseExactType(isFloat bool) string {
	if !isFloat {
		c.maxScale = 0 // it was measured with the other decimal separator
	}
	if c.hasAny(hasFloatSyntax) || c.getDecimalPrecision() > maxDecimal256Precision {
		return numberType
	}
	return decimalType
}

func (c *column) inferDateType(opts *Options, evidence tableEvidence) (typeName string, err error) {
	candidates, provenFormats := c.candidates&anyDate, evidence.provenFormats&anyDate
	// Options.DateOrder shows that 20-11-45 is a date, unless another column explains why it is set.
	mayBeCode := c.declaredType == "" && !c.hasAny(hasCertainDate) && (opts.DateOrder == "" || evidence.hasUnorderedDates)
	switch {
	case !c.hasAny(hasUnorderedDate):
	case mayBeCode && opts.DateOrder != "":
		return "", c.newAmbiguityError(c.example, "may be a date or a code; set csv: "+c.formatTypeChoice("date"))
	case mayBeCode:
		return "", c.newAmbiguityError(c.example, "may be a date or a code; set csv: {date_order: dmy}, {date_order: mdy}, "+
			"{date_order: ymd} or {"+c.formatTypeSetting("string")+"}")
	case opts.DateOrder != "": // buildBatch reports a date that is invalid in that order
	case candidates&(candidates-1) == 0:
		c.order = candidates
	case !c.hasAny(hasUndottedDate) && candidates&dayFirst != 0, !c.hasAny(hasOrderDependentDate):
	case !c.hasAny(hasShortYear) && (provenFormats == dayFirst || provenFormats == monthFirst):
		c.order = provenFormats
	default:
		message := "may have the day or the month first; set csv: {date_order: dmy} or {date_order: mdy}"
		if candidates&yearFirst != 0 {
			message += ", or {date_order: ymd} if it starts with the year"
		}
		return "", c.newAmbiguityError(c.example, message)
	}
	centuryExample := c.yearLastExample
	if c.order == yearFirst {
		centuryExample = c.yearFirstExample
	}
	switch {
	case c.hasAll(hasZone|hasNoZone) && c.declaredType == "":
		return "string", nil
	case centuryExample.text != "" && opts.FirstYear == 0 && c.typeName != "string":
		return "", c.newAmbiguityError(centuryExample,
			"may be in either century; set the earliest year that two digits stand for, as in csv: {first_year: 1930}")
	case c.hasAny(hasZone):
		return "datetime", nil
	case c.hasAny(hasTime):
		return "localdatetime", nil
	}
	return "date", nil
}

// newAmbiguityError reports that example has two valid parses. Its guess declares the column a string, which loses no data.
func (c *column) newAmbiguityError(example cellRef, message string) error {
	err := example.block.errorf(example.rowOffset, "%s in column %s %s", quoteValue(example.text), quoteValue(c.name), message)
	return &AmbiguityError{err, func(o *Options) {
		if o.Types == nil {
			o.Types = map[string]string{}
		}
		o.Types[c.name] = "string"
	}}
}

// formatTypeSetting returns the setting that declares the column to be of typeName.
func (c *column) formatTypeSetting(typeName string) string {
	return fmt.Sprintf("types: {%s: %s}", quoteValue(c.name), typeName)
}

func (c *column) formatTypeChoice(typeName string) string {
	return fmt.Sprintf("{%s} or {%s}", c.formatTypeSetting(typeName), c.formatTypeSetting("string"))
}
