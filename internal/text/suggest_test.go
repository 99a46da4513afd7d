package text

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestSuggest(t *testing.T) {
	choices := []string{"build", "test", "typecheck", "测试", "проверка"}
	for word, meant := range map[string]string{
		"biuld": "build", "TEST": "test", "type": "typecheck", "провекра": "проверка",
		"deploy": "", "x": "", "构建": "", "поставка": "",
	} {
		want := ""
		if meant != "" {
			want = fmt.Sprintf(" Did you mean %q?", meant)
		}
		require.Equal(t, want, Suggest(word, choices), word)
	}
}
