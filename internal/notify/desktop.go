package notify

import (
	"context"
	"fmt"
	"runtime"
	"strings"

	"errandry/internal/environ"
	"errandry/internal/proc"
)

// The scripts are fixed. The notice reaches them as data.
const (
	appleScript = `on run argv
display notification (item 2 of argv) with title (item 1 of argv)
end run`
	toastScript = `$m = [Windows.UI.Notifications.ToastNotificationManager, Windows.UI.Notifications, ContentType = WindowsRuntime]
$x = $m::GetTemplateContent([Windows.UI.Notifications.ToastTemplateType]::ToastText02)
$t = $x.GetElementsByTagName('text')
$t.Item(0).InnerText = $env:NOTICE_TITLE
$t.Item(1).InnerText = $env:NOTICE_TEXT
$m::CreateToastNotifier('{1AC14E77-02E7-4E5D-B744-2EB1AE5198B7}\WindowsPowerShell\v1.0\powershell.exe').Show([Windows.UI.Notifications.ToastNotification]::new($x))`
)

// escapeMarkup suits both the desktop's markup and Slack's.
var escapeMarkup = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace

func desktopProgram() string {
	switch runtime.GOOS {
	case "darwin":
		return "osascript"
	case "windows":
		return "powershell"
	}
	return "notify-send"
}

func showOnDesktop(ctx context.Context, env environ.Env, message notice) error {
	env = env.Minimal(environ.Desktop...)
	argv := []string{desktopProgram()}
	switch runtime.GOOS {
	case "darwin":
		argv = append(argv, "-e", appleScript, message.title, message.text)
	case "windows":
		env["NOTICE_TITLE"], env["NOTICE_TEXT"] = message.title, message.text
		argv = append(argv, "-NoProfile", "-NonInteractive", "-Command", toastScript)
	default:
		urgency := "normal"
		if message.urgent {
			urgency = "critical"
		}
		// notify-send reads backslash escapes in the body, with which markup could be spelled.
		body := strings.ReplaceAll(escapeMarkup(message.text), `\`, `\\`)
		argv = append(argv, "--app-name=Errandry", "--urgency="+urgency, "--", message.title, body)
	}
	if err := proc.Command(ctx, "", env, argv...).Run(); err != nil {
		return fmt.Errorf("%s failed: %w", argv[0], err)
	}
	return nil
}
