FROM python:3.13-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends dbus-daemon dbus-session-bus-common gnome-keyring libseccomp2 \
    && rm -rf /var/lib/apt/lists/*
COPY pyproject.toml README.md LICENSE /source/
COPY skillsyncd /source/skillsyncd
COPY builtin_skills /source/builtin_skills
COPY tui /source/tui
RUN pip install --no-cache-dir "/source[http,metrics,queue,tracing]" && rm -rf /source
COPY examples/team/with-keyring.sh /usr/local/bin/
RUN useradd --create-home team && install -d -o team -m 700 /home/team/skillsyncd
USER team
ENV SKILLSYNCD_HOME=/home/team/skillsyncd
