# The project's dependencies, on top of an image that has Python. The project's own code is
# never here: prepare.sh installs it from the copy, in each sandbox.
ARG BASE
FROM $BASE
USER 0
COPY context /opt/devassist
RUN ["/bin/sh", "-eu", "/opt/devassist/install.sh"]

# A sandbox can write only to its scratch folder, so the project is installed there.
ARG NAME
ENV DEVASSIST_BUILT_IMAGE=$NAME \
    PYTHONUSERBASE=/devassist/installed \
    PATH=/devassist/installed/bin:$PATH
