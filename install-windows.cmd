@echo off
rem Installs napari-wbc from this folder, for one user. It needs no Git, Python or administrator.
rem Run it again to update. See docs\installing.md.
setlocal
title Installing napari-wbc

set "TARGET=%LOCALAPPDATA%\Programs\napari-wbc"
set "PROGRAM=%TARGET%\env\Scripts\napari-wbc.exe"
set "UV=%TARGET%\uv\uv.exe"
set "UV_UNMANAGED_INSTALL=%TARGET%\uv"
set "UV_PYTHON_INSTALL_DIR=%TARGET%\python"
set "UV_PROJECT_ENVIRONMENT=%TARGET%\env"
rem A hospital's proxy signs with a certificate that only Windows knows.
set "UV_SYSTEM_CERTS=1"
rem PowerShell 7's modules, if inherited, break Windows' own PowerShell.
set "PSModulePath="
set "LINK_ARGUMENTS="

set "PROBLEM=Extract the whole zip file first, then run this file from the new folder."
if not exist "%~dp0uv.lock" goto failed

rem Windows lets no one write to a program that is running.
set "PROBLEM=napari-wbc is open. Close it, and run this file again."
if exist "%PROGRAM%" (2>nul (>>"%PROGRAM%" (call )) || goto failed)

echo 1 of 4: Fetching the installer, uv.
set "PROBLEM=uv could not be fetched. Check the internet connection, and run this file again."
powershell -NoProfile -ExecutionPolicy Bypass -Command "irm https://astral.sh/uv/0.14.0/install.ps1 | iex"
if not exist "%UV%" goto failed

echo 2 of 4: Fetching Python and the libraries. This takes some minutes.
set "PROBLEM=The libraries could not be installed, for the reason above."
rem Micro-Manager has no build for Arm, so those computers get this Python too.
"%UV%" sync --project "%~dp0." --frozen --no-dev --no-editable --extra pyqt6 ^
  --reinstall-package napari-wbc --no-cache --compile-bytecode ^
  --managed-python --python cpython-3.14-windows-x86_64-none || goto failed

rem ONNX Runtime and Numba need a recent Visual C++ runtime, whose installer needs an administrator.
rem Qt brings a copy, and Windows looks beside python.exe first.
for /d %%P in ("%UV_PYTHON_INSTALL_DIR%\cpython-*") do (
  copy /y "%TARGET%\env\Lib\site-packages\PyQt6\Qt6\bin\msvcp140*.dll" "%%~P" >nul || goto failed
)

echo 3 of 4: Trying it on a simulated smear.
set "PROBLEM=napari-wbc is installed but does not run, for the reason above."
"%TARGET%\env\Scripts\python.exe" -P -c "import napari_wbc as w, napari_wbc.microscope as m; s = m.Microscope.load(m.SIMULATED_SMEAR); w.count([s.snap()]); s.close()" || goto failed

echo 4 of 4: Making the shortcuts.
set "PROBLEM=A shortcut could not be made. See docs\installing.md for where the program is."
call :shortcut Desktop "napari-wbc" PROGRAM || goto failed
call :shortcut Programs "napari-wbc" PROGRAM || goto failed
set LINK_ARGUMENTS=/k call "%TARGET%\env\Scripts\activate.bat"
call :shortcut Programs "napari-wbc commands" ComSpec || goto failed

echo.
echo Done. Open napari-wbc from the desktop or the Start menu. You can delete this folder.
pause
exit /b 0

:failed
echo.
echo %PROBLEM%
pause
exit /b 1

rem A special folder, a name, and the variable that holds the program's path.
:shortcut
powershell -NoProfile -Command "$ErrorActionPreference = 'Stop'; $path = Join-Path ([Environment]::GetFolderPath('%1')) '%~2.lnk'; $link = (New-Object -ComObject WScript.Shell).CreateShortcut($path); $link.TargetPath = $env:%3; $link.Arguments = [string]$env:LINK_ARGUMENTS; $link.WorkingDirectory = [Environment]::GetFolderPath('MyDocuments'); $link.Save()"
exit /b %ERRORLEVEL%
