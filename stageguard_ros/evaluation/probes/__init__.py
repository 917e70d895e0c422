"""Whether a monitor follows the task, or a shortcut such as the clock."""
