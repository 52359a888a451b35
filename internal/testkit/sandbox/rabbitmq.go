package sandbox

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
)

// RabbitMQ returns the command for a broker that keeps to the folder, and takes no setting from the system's.
// found is the path of the Program. It has a port mapper of its own, which would otherwise stay behind.
func (s *Sandbox) RabbitMQ(found, settings string) (command []string, _ error) {
	config, configErr := s.Write("rabbitmq.conf", settings+"\ndistribution.listener.interface = 127.0.0.1\n")
	mapperPort, mapperErr := FreePort()
	nodePort, nodeErr := FreePort()
	file := func(name string) string { return filepath.Join(s.Dir, name) }
	return []string{
		"env", "HOME=" + s.Dir, "ERL_EPMD_ADDRESS=127.0.0.1", fmt.Sprint("ERL_EPMD_PORT=", mapperPort), fmt.Sprint("RABBITMQ_DIST_PORT=", nodePort),
		"RABBITMQ_NODENAME=test@localhost", "RABBITMQ_LOGS=-", "RABBITMQ_LOG_BASE=" + s.Dir, "RABBITMQ_MNESIA_BASE=" + file("data"),
		"RABBITMQ_CONFIG_FILE=" + config, "RABBITMQ_CONF_ENV_FILE=" + file("none"), "RABBITMQ_ADVANCED_CONFIG_FILE=" + file("none.config"),
		"RABBITMQ_ENABLED_PLUGINS_FILE=" + file("plugins"), "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS=+sbwt none +sbwtdcpu none +sbwtdio none",
		"sh", "-c", `epmd & exec "$0"`, Beside(found, "rabbitmq-server"),
	}, cmp.Or(configErr, mapperErr, nodeErr)
}

// RabbitMQControl returns the command for rabbitmqctl, given that of its broker.
func RabbitMQControl(broker []string) []string {
	environment := broker[:slices.Index(broker, "sh")]
	return append(slices.Clone(environment), filepath.Join(filepath.Dir(broker[len(broker)-1]), "rabbitmqctl"))
}
