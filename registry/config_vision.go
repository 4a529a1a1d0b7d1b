package registry

// VisionConfig holds the configuration under cameras, vision and notify.
type VisionConfig struct{}
