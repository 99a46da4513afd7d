package remote

import (
	"slices"
	"strings"
)

func slurm(words []string, node string) engine {
	// srun would take the whole environment along. Of two values it takes the last.
	ours := strings.Fields("srun --quiet --unbuffered --job-name=devtask --ntasks=1 --export=NONE --chdir=/")
	if node != "" {
		words = append(slices.Clone(words), "--nodelist="+node)
	}
	return engine{shell: fixed(ours, words, []string{"/bin/sh"}), hidesVariable: isSrunOption}
}

// isSrunOption is true of the variables that srun reads as options, and that an allocation sets. With
// them it would join that allocation, or label and redirect our protocol. Those that only say how to
// reach the cluster, and where to queue, are left.
func isSrunOption(name string) bool {
	if setting, isSlurms := strings.CutPrefix(name, "SLURM_"); isSlurms {
		return !slices.Contains([]string{
			"CONF", "CONF_SERVER", "JWT", "SACK_SOCKET", "CLUSTERS",
			"ACCOUNT", "PARTITION", "QOS", "RESERVATION", "WCKEY", "CONSTRAINT", "TIMELIMIT",
		}, setting)
	}
	return strings.HasPrefix(name, "SRUN_") || strings.HasPrefix(name, "SLURMD_")
}
