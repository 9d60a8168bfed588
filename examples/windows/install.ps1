# Installs streamrec in C:\streamrec, and starts its daemon at boot. NOT RUN ON WINDOWS.
#
# Run it as administrator, from the top of the clone. Python must be installed for all users, and
# streamrec.toml and the model must already be in C:\streamrec.

py -m venv C:\streamrec\env
C:\streamrec\env\Scripts\pip install .
icacls C:\streamrec /grant "*S-1-5-19:(OI)(CI)M"   # LOCAL SERVICE

$action = New-ScheduledTaskAction -Execute cmd.exe -WorkingDirectory C:\streamrec `
    -Argument '/c env\Scripts\streamrec serve streamrec.toml 2>> streamrec.log'
# This second trigger starts the daemon again if it has stopped.
$again = New-ScheduledTaskTrigger -Once -At (Get-Date) -RepetitionInterval (New-TimeSpan -Minutes 1)
$settings = New-ScheduledTaskSettingsSet -ExecutionTimeLimit 0 -Priority 4 -StartWhenAvailable `
    -MultipleInstances IgnoreNew -AllowStartIfOnBatteries -DontStopIfGoingOnBatteries
Register-ScheduledTask streamrec -Action $action -Settings $settings -User 'NT AUTHORITY\LOCALSERVICE' `
    -Trigger (New-ScheduledTaskTrigger -AtStartup), $again
