package remote

import (
	"slices"
	"strings"
)

func slurm(words []string, node string) engine {
	// Without --export=NONE, srun would send the whole environment. The last value of an option wins.
	ours := strings.Fields("srun --quiet --unbuffered --job-name=devtask --ntasks=1 --export=NONE --chdir=/")
	if node != "" {
		words = append(slices.Clone(words), "--nodelist="+node)
	}
	return engine{shell: fixed(ours, words, []string{"/bin/sh"}), hidesVariable: isSrunOption}
}

// isSrunOption reports whether srun reads a variable as an option, or an allocation sets it. With those,
// srun would join that allocation, or label and redirect our protocol. The variables that only say how to
// reach the cluster and where to queue are kept.
func isSrunOption(name string) bool {
	if setting, isSlurms := strings.CutPrefix(name, "SLURM_"); isSlurms {
		return !slices.Contains([]string{
			"CONF", "CONF_SERVER", "JWT", "SACK_SOCKET", "CLUSTERS",
			"ACCOUNT", "PARTITION", "QOS", "RESERVATION", "WCKEY", "CONSTRAINT", "TIMELIMIT",
		}, setting)
	}
	return strings.HasPrefix(name, "SRUN_") || strings.HasPrefix(name, "SLURMD_")
}
