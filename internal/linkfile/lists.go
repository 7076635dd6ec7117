package linkfile

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
)

// listSeparators are tried in order: Shlink joins with the first, Dub with the second.
const listSeparators = "|,;\n"

var (
	// printedList is how Python and PostgreSQL print a list: ['a', 'b'] and {a,"b c"}.
	printedList = regexp.MustCompile(`^(?:\[(\s*['"].*['"]\s*)\]|\{([^{}]*)\})$`)
	printedItem = regexp.MustCompile(`\s*(?:'([^']*)'|"([^"]*)"|([^,]+))\s*(?:,|$)`)
)

// splitList reads a list as a program prints it, or values with a separator between them.
func splitList(cell string) (values []string) {
	if cell == "" || strings.HasPrefix(cell, "[") && json.Unmarshal([]byte(cell), &values) == nil {
		return slices.DeleteFunc(values, func(value string) bool { return value == "" })
	}
	if inside := printedList.FindStringSubmatch(cell); inside != nil {
		values = nil
		for _, item := range printedItem.FindAllStringSubmatch(inside[1]+inside[2], -1) {
			if value := strings.TrimSpace(item[1] + item[2] + item[3]); value != "" {
				values = append(values, value)
			}
		}
		return values
	}
	parts := []string{cell}
	for _, separator := range listSeparators {
		if strings.ContainsRune(cell, separator) {
			parts = strings.Split(cell, string(separator))
			break
		}
	}
	values = nil
	for _, part := range parts {
		if part = strings.TrimSpace(part); part != "" {
			values = append(values, part)
		}
	}
	return values
}

// splitLinks is splitList for short links. They have no spaces or brackets, so these only part them.
func splitLinks(cell string) (links []string) {
	for _, value := range splitList(cell) {
		links = append(links, strings.Fields(strings.Trim(value, "[]"))...)
	}
	return links
}
