apiVersion: v2
name: till
version: 1.0.0
